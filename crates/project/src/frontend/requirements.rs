//! Works out what a frontend needs from outside the project: installed programs and dependencies.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use hackbuild_engine::digest::Blob;

use super::{FrontendConfig, Origin};

/// Programs that count wherever a command, a Makefile or a script mentions them.
const COMMON_PROGRAMS: [&str; 22] = [
    "c++", "cargo", "cc", "clang", "clang++", "cmake", "g++", "gcc", "ghc", "go", "java", "javac",
    "make", "mcs", "mono", "mvn", "node", "perl", "python", "python3", "ruby", "rustc",
];

/// Build tools, each with the programs that it starts without being told to.
const IMPLIED_PROGRAMS: [(&str, &[&str]); 5] = [
    ("cargo", &["cc", "rustc"]),
    ("cmake", &["c++", "cc", "make"]),
    ("make", &["cc", "g++"]),
    ("mcs", &["mono"]),
    ("mvn", &["java", "javac"]),
];

/// Words of the shell that may come before the name of a program.
const COMMAND_PREFIXES: [&str; 12] = [
    "!",
    "/usr/bin/env",
    "command",
    "do",
    "elif",
    "else",
    "env",
    "exec",
    "if",
    "then",
    "time",
    "while",
];

/// The most names that are taken from Makefiles and scripts, since each is looked up in `PATH`.
const MOST_STARTED_PROGRAMS: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Requirements {
    /// The names of the programs that the frontend may start. Many of them may not be installed.
    pub programs: BTreeSet<String>,
    pub dependencies: Vec<String>,
}

impl Requirements {
    /// The programs are the first word of each command, the programs that the frontend's Makefiles
    /// and scripts start, and the common programs that any of those mention. The scripts of a
    /// supplied frontend cannot name a program by its path, because that would open its folder.
    pub(super) fn of(
        config: &FrontendConfig,
        inputs: Option<&BTreeMap<String, Blob>>,
        origin: Origin,
    ) -> Self {
        let mut programs = BTreeSet::new();
        let mut scripts = Vec::new();
        for command in [&config.build, &config.run] {
            programs.extend(command.first().cloned());
            programs.extend(common_programs(&command.join(" ")));
            for [option, text] in command.array_windows() {
                if option == "-c" {
                    scripts.push(text.clone());
                }
            }
        }
        for (path, blob) in inputs.into_iter().flatten() {
            scripts.extend(shell_text(path, blob));
        }

        let may_be_named = |word: &&str| {
            !word.contains(['/', '\\'])
                || (origin == Origin::Project && Path::new(word).is_absolute())
        };
        let started = scripts.iter().flat_map(|script| started_programs(script));
        let started: BTreeSet<_> = started.filter(may_be_named).collect();
        programs.extend(
            started
                .into_iter()
                .take(MOST_STARTED_PROGRAMS)
                .map(str::to_owned),
        );
        for script in &scripts {
            programs.extend(common_programs(script));
        }
        for (tool, implied) in IMPLIED_PROGRAMS {
            if programs.contains(tool) {
                programs.extend(implied.iter().map(|&name| name.to_owned()));
            }
        }
        Self {
            programs,
            dependencies: config.dependencies.clone(),
        }
    }
}

/// Returns the part of a file that names programs. That is all of a Makefile or a shell script, and
/// the `#!` line of any other script.
fn shell_text(path: &str, blob: &Blob) -> Option<String> {
    let path = path.to_lowercase();
    if path.ends_with("makefile") || path.ends_with(".mk") || path.ends_with(".sh") {
        return Some(blob.text().replacen("#!", "", 1));
    }
    if !blob.bytes().starts_with(b"#!") {
        return None;
    }
    let text = blob.text();
    let first_line = text.lines().next().unwrap_or_default();
    let script = if first_line.contains("sh") {
        &text
    } else {
        first_line
    };
    Some(script["#!".len()..].to_owned())
}

fn common_programs(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric() && !"+_.".contains(c))
        .filter(|word| COMMON_PROGRAMS.contains(word))
        .map(str::to_owned)
}

/// Returns the words of a script or a Makefile that stand where the name of a program does: at the
/// start of a command, or as the value of a variable.
fn started_programs(script: &str) -> impl Iterator<Item = &str> {
    let code = script
        .lines()
        .map(|line| line.split('#').next().unwrap_or_default());
    let commands = code.flat_map(|line| line.split([';', '|', '&', '(', '`', '=']));
    commands.flat_map(|command| {
        let words = command.split_whitespace();
        let words = words.map(|word| word.trim_matches(['@', '"', '\'', ')']));
        // In `NAME=value program`, the program is the second word after the `=`.
        words
            .filter(|word| !COMMAND_PREFIXES.contains(word))
            .take(2)
            .filter(|word| is_program_name(word))
    })
}

fn is_program_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_lowercase() || c == '/')
        && word
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "+-._/".contains(c))
        && !word.ends_with(".o")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn programs(script: &str, origin: Origin) -> BTreeSet<String> {
        let config = FrontendConfig {
            run: vec!["./run".into()],
            ..FrontendConfig::default()
        };
        let inputs = [("run".to_owned(), Blob::new(script))].into();
        Requirements::of(&config, Some(&inputs), origin).programs
    }

    #[test]
    fn a_script_names_programs_and_only_the_users_own_script_names_paths() {
        let script = "#!/bin/sh\n# racket\nX=1 lua a.lua \"$1\" | exec /opt/x/tidy\nmvn -o\n";
        let own = programs(script, Origin::Project);
        for name in ["lua", "/opt/x/tidy", "mvn", "javac"] {
            assert!(own.contains(name), "{name} is not in {own:?}");
        }
        assert!(!own.contains("racket"));
        let supplied = programs(script, Origin::Supplied);
        assert!(supplied.contains("lua") && !supplied.contains("/opt/x/tidy"));
    }
}
