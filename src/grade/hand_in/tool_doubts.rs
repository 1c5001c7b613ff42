//! Finds the signs that one of the suite's tables does not run a tool as the student meant it. A
//! failure of that tool then needs the teacher's review.

use std::collections::BTreeSet;

use hackbuild_project::{Frontend, listed};

use super::choice::{MOST_CANDIDATES, identity};
use super::files::File;
use super::misnamed::{COURSE_FILES, resembles};
use super::{Findings, OpenHandIn};
use crate::grade::download::stored::extension;

impl OpenHandIn<'_> {
    /// Records each sign that the suite's table does not run the tool as the student meant it.
    pub(super) fn note_doubts_about(&self, frontend: &Frontend, findings: &mut Findings) {
        let versions = self.other_versions_of_tool(frontend);
        if !versions.is_empty() {
            let versions = self.described_list(&versions);
            findings.remarks.push(format!(
                "the tool with the expected name was run, and not {versions}"
            ));
            findings.is_in_doubt = true;
        }
        if let Some(remark) = self.empty_main_file(frontend) {
            findings.remarks.push(remark);
            findings.is_in_doubt = true;
        }
        let mut withheld = self.withheld_from_tool(frontend);
        withheld.extend(self.folders_withheld_from_tool(frontend));
        if !withheld.is_empty() {
            findings.remarks.push(format!(
                "the tool names {}, which `inputs` does not list",
                listed(withheld)
            ));
            findings.is_in_doubt = true;
        }
        for (path, blob) in frontend.inputs.iter().flatten() {
            // A tool may well have an archive or a document as data, but TextEdit saves source code
            // as rich text.
            if blob.bytes().starts_with(b"{\\rtf") {
                let folder = frontend.supplied_from().unwrap_or_default();
                findings.remarks.push(format!(
                    "{folder}{path} is a rich text document, and not plain text"
                ));
                findings.is_in_doubt = true;
            }
        }
    }

    /// The files that may be other versions of a file that the commands of `tool` name, such as
    /// `VMTranslator_v2.py`. A unit test is not another version, and neither is a module that the
    /// named file mentions.
    fn other_versions_of_tool(&self, tool: &Frontend) -> Vec<&File> {
        let mut versions = Vec::new();
        for (path, blob) in tool
            .inputs
            .iter()
            .flatten()
            .filter(|(path, _)| is_named_by(tool, path))
        {
            let name = path.rsplit('/').next().unwrap_or_default();
            let Some((stem, _)) = name.rsplit_once('.') else {
                continue;
            };
            let text = blob.text();
            let is_version = |file: &&File| {
                let own_stem = file.name().rsplit_once('.').map_or("", |(stem, _)| stem);
                resembles(file.name(), stem)
                    && extension(file.name()) == extension(name)
                    && !file.name().eq_ignore_ascii_case(name)
                    && !own_stem.to_lowercase().contains("test")
                    && !text.contains(own_stem)
                    && !self
                        .source(file)
                        .is_ok_and(|other| identity(&other.blob) == identity(blob))
            };
            versions.extend(
                self.contents
                    .files
                    .iter()
                    .filter(is_version)
                    .take(MOST_CANDIDATES),
            );
        }
        versions
    }

    /// The files beside `tool` that its source names in quotes, but that the suite's `inputs`
    /// withhold from it.
    fn withheld_from_tool(&self, tool: &Frontend) -> Vec<String> {
        let texts: Vec<_> = tool
            .inputs
            .iter()
            .flatten()
            .map(|(_, blob)| blob.text())
            .collect();
        let mut withheld = Vec::new();
        for path in tool
            .left_out
            .unlisted
            .iter()
            .filter(|path| !path.ends_with('/'))
        {
            let name = path.rsplit('/').next().unwrap_or_default();
            let is_course_file = [&COURSE_FILES[..], &["asm", "hack"]]
                .concat()
                .contains(&&*extension(name));
            let quoted = [format!("{name}\""), format!("{name}'")];
            if !is_course_file
                && texts
                    .iter()
                    .any(|text| quoted.iter().any(|name| text.contains(name)))
            {
                withheld.push(format!(
                    "{}{path}",
                    tool.supplied_from().unwrap_or_default()
                ));
            }
        }
        withheld
    }

    /// Returns the folders below `tool` that its source names, and that hold a file which the
    /// suite's `inputs` withhold. A folder with one of the course's tests is not the tool's data.
    fn folders_withheld_from_tool(&self, tool: &Frontend) -> BTreeSet<String> {
        let mut withheld = BTreeSet::new();
        let Ok(inputs) = &tool.inputs else {
            return withheld;
        };
        let root = tool.supplied_from().unwrap_or_default();
        let mut test_folders = BTreeSet::new();
        for file in &self.contents.files {
            if ["tst", "vm"].contains(&&*extension(file.name())) {
                test_folders.insert(file.folder());
            }
        }
        let mut folders = BTreeSet::new();
        for file in &self.contents.files {
            if let Some(path) = self.shown(&file.path).strip_prefix(root)
                && let Some((folder, _)) = path.rsplit_once('/')
                && !inputs.contains_key(path)
                && !tool
                    .left_out
                    .compiled
                    .iter()
                    .any(|compiled| compiled == path)
                && !test_folders.contains(file.folder())
            {
                folders.insert(folder.to_owned());
            }
        }
        if folders.is_empty() {
            return withheld;
        }
        let texts: Vec<_> = inputs.values().map(|blob| blob.text()).collect();
        for folder in folders {
            let is_named = |name| texts.iter().any(|text| names_folder(text, name));
            if folder.split('/').any(is_named) {
                withheld.insert(format!("{root}{folder}/"));
            }
        }
        withheld
    }

    /// Returns a remark if a file that the commands of `tool` name has no code, while another file
    /// has. The student may then have left the template empty and written the tool in that file.
    fn empty_main_file(&self, tool: &Frontend) -> Option<String> {
        let mut inputs = tool.inputs.iter().flatten();
        let (path, _) =
            inputs.find(|(path, blob)| is_named_by(tool, path) && !has_code(&blob.text()))?;
        let mut others = Vec::new();
        for file in self.possible_tools() {
            if self
                .source(file)
                .map_or(true, |source| has_code(&source.blob.text()))
            {
                others.push(self.described(file));
            }
        }
        if others.is_empty() {
            return None;
        }
        let root = tool.supplied_from().unwrap_or_default();
        Some(format!(
            "{root}{path} has no code, and the work may be in {}",
            listed(others)
        ))
    }
}

/// Returns whether a command of `tool` names its input `path`.
fn is_named_by(tool: &Frontend, path: &str) -> bool {
    let path = path.strip_prefix(&tool.config.working_folder());
    let mut words = tool.config.build.iter().chain(&tool.config.run);
    words.any(|word| Some(word.trim_start_matches("./")) == path)
}

/// Returns whether `text` has a line that is neither blank nor a `#` or `//` comment.
fn has_code(text: &str) -> bool {
    let mut lines = text.lines().map(str::trim);
    lines.any(|line| !line.is_empty() && !line.starts_with('#') && !line.starts_with("//"))
}

/// Returns whether source code uses `name` as a part of a path, as in `"data"` or `data/add.txt`.
fn names_folder(text: &str, name: &str) -> bool {
    text.match_indices(name).any(|(start, _)| {
        let is_whole_word = !text[..start].ends_with(|c: char| c.is_alphanumeric() || c == '_');
        is_whole_word && text[start + name.len()..].starts_with(['/', '\\', '"', '\''])
    })
}
