//! The text formats, included by path since most of them are private to hackbuild. `.ci/fuzz` runs each target.

#[path = "../../src/assembler/mod.rs"]
pub mod assembler;
#[path = "../../src/hack/mod.rs"]
pub mod hack;
#[path = "../../src/text.rs"]
pub mod text;

use hack::asm::Options;
use hack::diagnostic::Diagnostic;
use hack::manifest::Comments;
use hack::profile::Profile;
use hack::script::{Command, Difference, Findings, Replay, ReplayError, Script};

/// Options that vary with the input's length, so that a seed is an ordinary file.
pub fn options(input: &[u8]) -> Options<'static> {
    let (profile, comments) = (Profile::STANDARD[input.len() % 2], Comments::ALL[input.len() % 3]);
    Options { comments, path: "fuzz/input", ..Options::plain(profile) }
}

/// Panics unless each diagnostic points into its line and is safe to print.
pub fn check(diagnostics: &[Diagnostic]) {
    for each in diagnostics {
        assert!(each.line >= 1 && each.column >= 1 && each.width >= 1, "{each:?}");
        assert!((each.column + each.width) as usize <= each.source_line.chars().count() + 2, "{each:?}");
        for words in each.hint.iter().chain([&each.message]) {
            assert_eq!(text::printable(words), *words);
        }
    }
}

/// Replays a script to its end, with `rows` for every comparison file, and words the first wrong line.
pub fn replayed<'a>(script: &'a Script, rows: &'a str, trace: &'a [i64]) -> Result<Findings<'a>, ReplayError> {
    let texts = script.walk().filter_map(|statement| match &statement.command {
        Command::CompareTo(name) => Some((name.as_str(), rows)),
        _ => None,
    });
    let mut replay = Replay::new(script, &texts.collect(), trace)?;
    while replay.step()? {}
    replay.close_comparison();
    let findings = replay.into_findings();
    if let Some(Difference::WrongLine(wrong)) = &findings.first_difference {
        assert!(wrong.message("q", &|_| None).len() < 200);
        assert!(wrong.table().iter().any(|row| row.ends_with("<--")), "{wrong:?}");
    }
    Ok(findings)
}
