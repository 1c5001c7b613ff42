//! A `[frontend.NAME]` table of `hackbuild.toml`.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::inputs::Pattern;

/// The names of hackbuild's own folders under `.build/<profile>/`, where each frontend also gets a
/// folder.
const TAKEN_NAMES: [&str; 3] = ["asm", "file", "script"];

/// The placeholders that depend on the program being translated.
const PLACEHOLDERS: [&str; 7] = [
    "{source}",
    "{source/}",
    "{sources}",
    "{folder}",
    "{parent}",
    "{name}",
    "{output}",
];

/// The value of `output` for a tool that prints its result.
pub const STDOUT: &str = "stdout";

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct FrontendConfig {
    /// The extensions of the files that the frontend reads and writes.
    pub from: String,
    pub to: String,
    /// Patterns of the sources that the frontend serves. Without any, the frontend serves each
    /// source that no other frontend does.
    #[serde(default, rename = "for")]
    pub serves: Vec<String>,
    #[serde(default)]
    pub inputs: Vec<String>,
    /// Paths outside the project that the tool may read.
    #[serde(default)]
    pub dependencies: Vec<String>,
    pub workdir: Option<String>,
    #[serde(default)]
    pub build: Vec<String>,
    pub run: Vec<String>,
    /// Further arguments of `run`, for a program that has no `Sys.init`.
    #[serde(default)]
    pub without_bootstrap: Vec<String>,
    /// Further arguments of `run`, for a program that has a `Sys.init`.
    #[serde(default)]
    pub with_bootstrap: Vec<String>,
    /// Either [`STDOUT`], or the path at which the tool writes its result.
    pub output: Option<String>,
    /// Whether a translator or an assembler gets the specification tests.
    #[serde(default)]
    pub spec: bool,
    /// Whether an analyzer also writes each class's tokens, as `XT.xml`.
    #[serde(default)]
    pub tokens: bool,
}

impl FrontendConfig {
    /// Returns whether the table runs the course's compiler, rather than a compiler of the user's.
    pub fn is_course_compiler(&self) -> bool {
        self.run
            .iter()
            .any(|word| word == crate::course::COMPILER_CLASS)
    }

    /// Returns the extensions that the frontend reads and writes, which say what its job is.
    pub fn job(&self) -> [&str; 2] {
        [&self.from, &self.to]
    }

    pub fn prints_result(&self) -> bool {
        self.output.as_deref() == Some(STDOUT)
    }

    /// Returns the path of the result from the working folder, if the tool writes the result in an
    /// unusual place. The path may contain `{name}`.
    pub fn result_path(&self) -> Option<&str> {
        self.output.as_deref().filter(|path| *path != STDOUT)
    }

    /// Returns the folder in which the commands start. The result is empty or ends in `/`.
    pub fn working_folder(&self) -> String {
        let names = self.workdir.iter().flat_map(|path| path.split('/'));
        names
            .filter(|name| !matches!(*name, "" | "."))
            .flat_map(|name| [name, "/"])
            .collect()
    }

    /// Returns whether the frontend makes one file for the whole program. A compiler that feeds
    /// another frontend instead makes one file for each source.
    pub fn makes_one_file(&self) -> bool {
        matches!(&*self.to, "asm" | "hack")
    }

    /// Returns whether any word of `run` contains `placeholder`.
    pub fn uses(&self, placeholder: &str) -> bool {
        self.run.iter().any(|word| word.contains(placeholder))
    }

    /// Returns the table as text, with `heading` between its brackets.
    pub fn to_toml(&self, heading: &str) -> String {
        let list = |words: &Vec<String>| Some(toml::Value::from(words.clone()));
        let text = |text: Option<&String>| Some(toml::Value::from(text?.clone()));
        let settings = [
            ("from", text(Some(&self.from))),
            ("to", text(Some(&self.to))),
            ("for", list(&self.serves)),
            ("inputs", list(&self.inputs)),
            ("dependencies", list(&self.dependencies)),
            ("workdir", text(self.workdir.as_ref())),
            ("build", list(&self.build)),
            ("run", list(&self.run)),
            ("without-bootstrap", list(&self.without_bootstrap)),
            ("with-bootstrap", list(&self.with_bootstrap)),
            ("output", text(self.output.as_ref())),
            ("tokens", self.tokens.then_some(true.into())),
            ("spec", self.spec.then_some(true.into())),
        ];
        let mut table = format!("[{heading}]\n");
        for (key, value) in settings {
            if let Some(value) = value
                && !value.as_array().is_some_and(Vec::is_empty)
            {
                table += &format!("{key} = {value}\n");
            }
        }
        table
    }

    /// Returns the first mistake in the table, which is called `name`.
    pub fn check(&self, name: &str) -> Result<(), String> {
        let is_plain = |word: &str| {
            (1..=64).contains(&word.len())
                && word
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        };
        let is_extension = |word: &String| is_plain(word) && *word == word.to_lowercase();
        let refusal = if !is_plain(name) || TAKEN_NAMES.contains(&&*name.to_lowercase()) {
            "its name must be of letters, digits, `-` and `_`, and not asm, file or script"
        } else if !is_extension(&self.from) || !is_extension(&self.to) {
            "`from` and `to` are extensions in lower case, without the dot, such as \"vm\""
        } else if self.from == self.to
            || self.from == "hack"
            || (self.from == "asm") != (self.to == "hack")
        {
            "a frontend leads towards asm, from asm to hack, or from jack to xml"
        } else if self.spec && !matches!(self.job(), ["vm", "asm"] | ["asm", "hack"]) {
            "`spec` is for a VM translator or an assembler"
        } else if self.tokens && self.job() != ["jack", "xml"] {
            "`tokens` is for a frontend from jack to xml"
        } else {
            self.check_commands()?;
            return self.check_paths();
        };
        Err(refusal.into())
    }

    fn check_commands(&self) -> Result<(), String> {
        let in_build = PLACEHOLDERS
            .into_iter()
            .find(|placeholder| self.build.iter().any(|word| word.contains(placeholder)));
        if let Some(placeholder) = in_build {
            return Err(format!(
                "`build` runs once for all sources, so it cannot have {placeholder}"
            ));
        }
        let is_inside_a_word = |placeholder: &str| {
            let mut words = self.run.iter().enumerate();
            words.any(|(index, word)| {
                word.contains(placeholder) && (index == 0 || word != placeholder)
            })
        };
        let refusal = if self.run.is_empty() {
            "`run` needs a command, such as [\"python3\", \"VMTranslator.py\", \"{source}\"]"
        } else if self.prints_result() && self.uses("{output}") {
            "the result is either {output} or standard output, and not both"
        } else if is_inside_a_word("{sources}") || is_inside_a_word("{bootstrap}") {
            "{sources} and {bootstrap} stand for several arguments, so each must be a whole argument"
        } else if self.from != "vm" && self.without_bootstrap.len() + self.with_bootstrap.len() > 0
        {
            "`without-bootstrap` and `with-bootstrap` are for a frontend that reads .vm files"
        } else {
            return Ok(());
        };
        Err(refusal.into())
    }

    fn check_paths(&self) -> Result<(), String> {
        for pattern in self.inputs.iter().chain(&self.serves) {
            Pattern::new(pattern)?;
        }
        for pattern in self.build.iter().filter_map(|word| files_pattern(word)) {
            Pattern::new(pattern)?;
        }
        if let Some(folder) = &self.workdir
            && leads_out(folder)
        {
            return Err(format!(
                "`{folder}` leads out of the project; `workdir` is a path from its root"
            ));
        }
        if let Some(path) = self.result_path()
            && (leads_out(path) || !path.ends_with(&format!(".{}", self.to)))
        {
            return Err(format!(
                "`output` is either \"stdout\" or the path of a .{} file in the working folder",
                self.to
            ));
        }
        let mut dependencies = self.dependencies.iter();
        dependencies.try_for_each(|path| Self::check_dependency(path))
    }

    pub fn check_dependency(path: &str) -> Result<(), String> {
        if path.starts_with("~/") || Path::new(path).is_absolute() {
            return Ok(());
        }
        Err(format!(
            "the dependency `{path}` must be an absolute path or start with `~/`; the project's own \
             files belong in `inputs`"
        ))
    }
}

/// Returns the pattern in a word of `build` that has the form `{files:PATTERN}`.
pub fn files_pattern(word: &str) -> Option<&str> {
    word.strip_prefix("{files:")?.strip_suffix('}')
}

/// Returns whether `path` could lead out of the folder from which it starts, on any system.
pub fn leads_out(path: &str) -> bool {
    path.starts_with(['/', '\\'])
        || path.as_bytes().get(1) == Some(&b':')
        || path.split(['/', '\\']).any(|name| name == "..")
}

/// Checks all the frontends. An error has the byte offset of the table's name. If
/// `allows_alternatives` is set, several frontends may serve the same sources.
pub fn check(
    frontends: &BTreeMap<Spanned<String>, FrontendConfig>,
    allows_alternatives: bool,
) -> Result<(), (usize, String)> {
    for (position, (name, config)) in frontends.iter().enumerate() {
        let refuse = |why: String| (name.span().start, format!("[frontend.{name}]: {why}"));
        config.check(name.get_ref()).map_err(refuse)?;
        for (other_name, other) in frontends.iter().take(position) {
            let shares_sources = other.serves == config.serves
                || other.serves.iter().any(|own| config.serves.contains(own));
            let clashes = if other.to == config.to {
                shares_sources && !allows_alternatives
            } else {
                // A compiler and an analyzer both read Jack.
                ![config, other]
                    .iter()
                    .any(|each| each.job() == ["jack", "xml"])
            };
            if other.from == config.from && clashes {
                return Err(refuse(format!(
                    "[frontend.{other_name}] takes .{} files too; two frontends for one job need \
                     different patterns in `for`",
                    config.from
                )));
            }
        }
        // Apart from an analyzer, frontends with the same `from` have the same `to`, so each frontend
        // has only one successor.
        let next = |from: &&FrontendConfig| {
            let mut all = frontends.values();
            all.find(|next| next.from == from.to && next.to != "xml")
        };
        let way = || std::iter::successors(Some(config), next).take(frontends.len());
        let is_last = matches!(config.job(), ["asm", _] | ["jack", "vm" | "xml"]);
        if !is_last && !way().any(|step| step.to == "asm") {
            return Err(refuse(format!(
                "no frontend leads on from .{} files to assembly",
                config.to
            )));
        }
        // `next` leaves out the analyzers, so the check above misses a cycle through an analyzer.
        if config.from == "xml"
            && way().any(|step| step.to == "jack")
            && frontends.values().any(|each| each.job() == ["jack", "xml"])
        {
            return Err(refuse(
                "the frontends form a cycle, from .xml files to .jack files and back".into(),
            ));
        }
    }
    Ok(())
}
