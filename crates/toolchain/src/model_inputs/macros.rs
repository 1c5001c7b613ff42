//! Finds the macros that a project's C headers define. Any macro can change the meaning of the C
//! that Sail generates.

use std::collections::HashSet;

use hackbuild_engine::digest::Blob;

use super::{bindings, c_text};

pub struct CMacros {
    names: HashSet<String>,
    bundled: Vec<&'static str>,
}

impl CMacros {
    pub fn new<'a>(headers: impl Iterator<Item = &'a Blob>) -> Self {
        // The model and a test may both name the same header.
        let mut seen = HashSet::new();
        let mut lines = Vec::new();
        for header in headers.filter(|header| seen.insert(header.digest())) {
            lines.extend(
                c_text::lines(&header.text())
                    .into_iter()
                    .map(|line| line.code),
            );
        }
        let mut names = HashSet::new();
        for line in &lines {
            let mut words = words(line);
            if line.trim_start().starts_with(['#', '%'])
                && matches!(words.next(), Some("define" | "undef"))
            {
                names.extend(words.next().map(str::to_owned));
            }
        }
        let mut bundled = Vec::new();
        for (name, definition) in bindings::bundled() {
            let mentions: Vec<_> = lines
                .iter()
                .filter(|line| words(line).any(|word| word == name))
                .collect();
            let is_unchanged =
                matches!(mentions[..], [only] if bindings::is_same_code(only, definition));
            if is_unchanged && words(definition).all(|word| word == name || !names.contains(word)) {
                bundled.push(name);
            }
        }
        Self { names, bundled }
    }

    /// Returns whether the headers define or undefine the macro `name`.
    pub fn defines(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    /// Returns whether `name` is a C binding of the bundled model that the headers define exactly
    /// as that model does.
    pub fn is_bundled_binding(&self, name: &str) -> bool {
        self.bundled.contains(&name)
    }
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
}
