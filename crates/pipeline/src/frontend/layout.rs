//! Decides where a program's sources lie in a frontend's working folder, and fills in the
//! placeholders of its `run` command.

use std::collections::BTreeMap;

use hackbuild_project::frontend::FrontendConfig;
use hackbuild_project::{Source, Translation};

use super::bootstrap;

/// The folder that holds the sources' folder, for a tool that wants a path with several components.
const PARENT: &str = "vm-programs";

pub(super) struct SourceLayout<'a> {
    config: &'a FrontendConfig,
    /// The name of the program, which is also the name of the sources' folder.
    name: &'a str,
    /// The text that replaces `{source}`. It names the only source, or else the sources' folder.
    pub argument: String,
    /// The folder of the sources, from the working folder. It is empty or ends in `/`.
    pub folder: String,
    /// The sources, by their paths from the top of the frontend's files.
    pub sources: BTreeMap<String, Source>,
}

impl<'a> SourceLayout<'a> {
    /// Lays out the sources as the course's tools expect them. A file that an earlier frontend has
    /// `generated` replaces a source that has the same stem.
    pub fn new(translation: &'a Translation, generated: &[&Source]) -> Self {
        let config = &translation.frontend.config;
        let name = translation.name();
        let extension = &config.from;
        let mut by_stem = BTreeMap::new();
        for source in translation.sources.iter().chain(generated.iter().copied()) {
            by_stem.insert(source.stem(), source);
        }

        let is_single_file =
            by_stem.len() == 1 && by_stem.keys().all(|stem| stem.eq_ignore_ascii_case(name));
        let own_folder = if !is_single_file || config.uses("{folder}") || config.uses("{parent}") {
            format!("{name}/")
        } else {
            String::new()
        };
        let folder = if config.uses("{parent}") {
            format!("{PARENT}/{own_folder}")
        } else {
            own_folder.clone()
        };
        let workdir = config.working_folder();
        let mut sources = BTreeMap::new();
        for (stem, source) in by_stem {
            let stem = if is_single_file { name } else { stem };
            let path = format!("{workdir}{folder}{stem}.{extension}");
            sources.insert(path, source.clone());
        }
        let argument = if is_single_file {
            format!("{own_folder}{name}.{extension}")
        } else {
            name.to_owned()
        };
        Self {
            config,
            name,
            argument,
            folder,
            sources,
        }
    }

    /// Returns whether the program is VM code without a `Sys.init`.
    pub fn wants_no_bootstrap(&self) -> bool {
        self.config.from == "vm" && !bootstrap::is_wanted(self.sources.values())
    }

    /// Returns the name under which the result of the whole program is published.
    pub fn result_name(&self) -> String {
        format!("{}.{}", self.name, self.config.to)
    }

    /// Returns the path, from the working folder, that replaces `{output}`.
    pub fn result_path(&self) -> String {
        match self.config.result_path() {
            Some(path) => path.trim_start_matches("./").replace("{name}", self.name),
            None => self.result_name(),
        }
    }

    /// Returns the `run` command for this program.
    pub fn command(&self) -> Vec<String> {
        let switches = if self.wants_no_bootstrap() {
            &self.config.without_bootstrap
        } else {
            &self.config.with_bootstrap
        };
        let workdir = self.config.working_folder();
        let mut words = Vec::new();
        for word in &self.config.run {
            match word.as_str() {
                "{bootstrap}" => words.extend_from_slice(switches),
                "{sources}" => {
                    let paths = self.sources.keys();
                    words.extend(paths.map(|path| path[workdir.len()..].to_owned()));
                }
                _ => words.push(self.fill_in(word)),
            }
        }
        if !self.config.uses("{bootstrap}") {
            words.extend_from_slice(switches);
        }
        words
    }

    /// Replaces the placeholders in one pass, so that braces in a program's name stay as they are.
    fn fill_in(&self, word: &str) -> String {
        let result_path = self.result_path();
        let slash = if self.argument == self.name { "/" } else { "" };
        let with_slash = format!("{}{slash}", self.argument);
        let values = [
            ("{source/}", with_slash.as_str()),
            ("{source}", self.argument.as_str()),
            ("{folder}", self.name),
            ("{name}", self.name),
            ("{parent}", PARENT),
            ("{output}", &result_path),
        ];
        let mut filled = String::new();
        let mut rest = word;
        while let Some(next) = rest.chars().next() {
            let found = values.iter().find(|(name, _)| rest.starts_with(name));
            let (taken, value) = match found {
                Some((placeholder, value)) => (placeholder.len(), *value),
                None => (next.len_utf8(), &rest[..next.len_utf8()]),
            };
            filled += value;
            rest = &rest[taken..];
        }
        filled
    }
}
