//! Works out from a failed tool's output what the tool could not find, because the remedy differs:
//! a wrong command, a program that is not installed, or a file that the sandbox does not show.

use std::path::Path;

use super::facts::MissingThing;

/// The phrases, in lower case, with which tools say that something is missing or cannot be opened.
const MISSING_PHRASES: [&str; 14] = [
    "access denied",
    "accessdenied",
    "cannot find",
    "can't find",
    "could not find",
    "does not exist",
    "filenotfound",
    "is a directory",
    "no module named",
    "no rule to make",
    "no such file",
    "not a directory",
    "not found",
    "permission denied",
];

/// The phrases, in lower case, with which Cargo, Maven and Go say that they would have to download.
const OFFLINE_PHRASES: [&str; 5] = [
    "offline mode",
    "--offline",
    "go: downloading",
    "goproxy=off",
    "could not create local repository",
];

/// A compiler's words for a name that the source does not declare, which has nothing to do with
/// files.
const UNDECLARED_PHRASES: [&str; 4] = [
    "cannot find function",
    "cannot find symbol",
    "cannot find type",
    "cannot find value",
];

pub(super) struct FailedCommand<'a> {
    /// The command with its placeholders filled in.
    pub words: &'a [String],
    /// The words that name a file of the project which is not among the inputs.
    pub unlisted_words: &'a [String],
    /// Returns whether a word names one of the frontend's own files or one of the sources.
    pub is_given: &'a dyn Fn(&str) -> bool,
    /// The word of the command that names the sources.
    pub source_argument: Option<&'a str>,
}

pub(super) fn find(output: &str, command: &FailedCommand) -> Option<MissingThing> {
    let has_any = |line: &str, phrases: &[&str]| {
        let line = line.to_lowercase();
        phrases.iter().any(|phrase| line.contains(phrase))
    };
    if has_any(output, &OFFLINE_PHRASES) {
        return Some(MissingThing::Package);
    }
    // The last such line is the cause. Earlier lines may be source code in a traceback.
    let line = output
        .lines()
        .rfind(|line| has_any(line, &MISSING_PHRASES) && !has_any(line, &UNDECLARED_PHRASES))?;
    let names: Vec<_> = line
        .split(|c: char| c.is_whitespace() || ":,()'\"`‘’".contains(c))
        .map(|name| name.trim_start_matches("./").trim_end_matches('.'))
        .collect();
    let is_named = |word: &&String| names.contains(&word.trim_start_matches("./"));

    if let Some(program) = missing_program(line) {
        return Some(if Path::new(program).is_absolute() {
            MissingThing::OutsidePath(program.into())
        } else if program.contains('/') {
            MissingThing::File
        } else {
            MissingThing::Program(program.into())
        });
    }
    if let Some(word) = command.unlisted_words.iter().find(is_named) {
        return Some(MissingThing::UnlistedArgument(word.clone()));
    }
    if let Some(argument) = command.source_argument {
        let stem = argument.trim_start_matches("./").split(['.', '/']).next();
        let has_stem = |name: &&str| name.split(['.', '/']).any(|part| Some(part) == stem);
        if names.iter().any(has_stem) {
            return Some(MissingThing::DerivedFromSource(argument.into()));
        }
    }
    let mut arguments = command.words[1..].iter().filter(is_named);
    let is_wrong = |word: &&String| {
        !word.starts_with('-') && !Path::new(word).is_absolute() && !(command.is_given)(word)
    };
    if let Some(word) = arguments.find(is_wrong) {
        return Some(MissingThing::WrongArgument(word.clone()));
    }
    // The first name on the line is often the program that complains.
    match names[1..]
        .iter()
        .rfind(|name| Path::new(name).is_absolute())
    {
        Some(path) => Some(MissingThing::OutsidePath((*path).into())),
        None => Some(MissingThing::File),
    }
}

/// Returns the program that a shell, `make` or `env` says it cannot start.
fn missing_program(line: &str) -> Option<&str> {
    let is_of_launcher = ["make: ", "make[", "env: ", "/usr/bin/env: "]
        .iter()
        .any(|start| line.starts_with(start));
    let (before, cause) = line.trim_end().rsplit_once(": ")?;
    let is_missing = matches!(
        cause,
        "not found" | "command not found" | "Command not found"
    ) || (is_of_launcher && cause == "No such file or directory");
    if !is_missing {
        return None;
    }
    let name = before.rsplit(": ").next()?;
    Some(name.trim_matches(['\'', '‘', '’']))
}

#[test]
fn each_kind_of_missing_thing_is_told_apart() {
    use MissingThing::*;

    let words = ["python3", "mian.py", "lib/real.py", "main.py", "Add.vm"].map(String::from);
    let command = FailedCommand {
        words: &words,
        unlisted_words: &["lib/real.py".into()],
        is_given: &|word| word == "main.py",
        source_argument: Some("Add.vm"),
    };
    let cases = [
        ("tool/run: 2: lua: not found", Some(Program("lua".into()))),
        (
            "make: ghc: No such file or directory",
            Some(Program("ghc".into())),
        ),
        (
            "run: line 2: /opt/x: not found",
            Some(OutsidePath("/opt/x".into())),
        ),
        (
            "/usr/bin/python3: can't open file 'mian.py': [Errno 2] No such file or directory",
            Some(WrongArgument("mian.py".into())),
        ),
        (
            "python3: can't open file 'lib/real.py': No such file or directory",
            Some(UnlistedArgument("lib/real.py".into())),
        ),
        (
            "NotADirectoryError: [Errno 20] Not a directory: 'Add.vm/Add.asm'",
            Some(DerivedFromSource("Add.vm".into())),
        ),
        (
            "FileNotFoundError: [Errno 2] No such file or directory: '/srv/table.txt'",
            Some(OutsidePath("/srv/table.txt".into())),
        ),
        ("ModuleNotFoundError: No module named 'helper'", Some(File)),
        ("main.py:3: error: cannot find symbol", None),
        (
            "note: offline mode (via `--offline`) can cause failures",
            Some(Package),
        ),
    ];
    for (output, expected) in cases {
        assert_eq!(find(output, &command), expected, "{output}");
    }
}
