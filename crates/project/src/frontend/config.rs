//! A `[frontend.NAME]` table of `hackbuild.toml`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::inputs::Pattern;

/// The names of hackbuild's own folders under `.build/<profile>/`, where each frontend also gets a
/// folder.
const TAKEN_NAMES: [&str; 3] = ["asm", "file", "script"];

#[derive(Clone, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct FrontendConfig {
    /// The extensions of the files that the frontend reads and writes.
    pub from: String,
    pub to: String,
    #[serde(default)]
    pub inputs: Vec<String>,
    #[serde(default)]
    pub build: Vec<String>,
    pub run: Vec<String>,
    output: Option<Output>,
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
enum Output {
    Stdout,
}

impl FrontendConfig {
    pub fn prints_result(&self) -> bool {
        self.output == Some(Output::Stdout)
    }

    fn check(&self, name: &str) -> Result<(), String> {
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
            "a frontend leads towards asm, or from asm to hack"
        } else if self.run.is_empty() {
            "`run` needs a command, such as [\"python3\", \"VMTranslator.py\", \"{source}\"]"
        } else if self
            .build
            .iter()
            .any(|word| word.contains("{source}") || word.contains("{output}"))
        {
            "`build` runs once for all sources, so it cannot have {source} or {output}"
        } else if self.prints_result() && self.run.iter().any(|word| word.contains("{output}")) {
            "the result is either {output} or standard output, and not both"
        } else {
            return self
                .inputs
                .iter()
                .try_for_each(|pattern| Pattern::new(pattern).map(drop));
        };
        Err(refusal.into())
    }
}

/// Checks all the frontends. An error has the byte offset of the table's name. If
/// `allows_alternatives` is set, several frontends may translate between the same two extensions.
pub fn check(
    frontends: &BTreeMap<Spanned<String>, FrontendConfig>,
    allows_alternatives: bool,
) -> Result<(), (usize, String)> {
    for (position, (name, config)) in frontends.iter().enumerate() {
        let refuse = |why: String| (name.span().start, format!("[frontend.{name}]: {why}"));
        config.check(name.get_ref()).map_err(refuse)?;
        let clashes = |other: &FrontendConfig| {
            other.from == config.from && !(allows_alternatives && other.to == config.to)
        };
        if let Some((other, _)) = frontends
            .iter()
            .take(position)
            .find(|(_, other)| clashes(other))
        {
            return Err(refuse(format!(
                "[frontend.{other}] takes .{} files too",
                config.from
            )));
        }
        // Frontends with the same `from` have the same `to`, so each frontend has only one
        // successor.
        let next = |from: &&FrontendConfig| frontends.values().find(|next| next.from == from.to);
        let mut way = std::iter::successors(Some(config), next).take(frontends.len());
        if config.from != "asm" && !way.any(|step| step.to == "asm") {
            return Err(refuse(format!(
                "no frontend leads on from .{} files to assembly",
                config.to
            )));
        }
    }
    Ok(())
}
