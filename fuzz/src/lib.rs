//! Helpers that the fuzz targets share. `.ci/fuzz` runs each target.

// These two modules are included by path, so that fuzzing does not have to build the root package
// or the engine. Neither module uses anything else in its own package.
#[path = "../../src/assembler/mod.rs"]
pub mod assembler;
#[path = "../../crates/engine/src/text.rs"]
pub mod text;

use hackbuild_formats::asm::Options;
use hackbuild_formats::diagnostic::Diagnostic;
use hackbuild_formats::manifest::Comments;
use hackbuild_formats::profile::Profile;
use hackbuild_formats::script::{Command, Difference, Findings, Replay, ReplayError, Script};

/// Returns options that vary with the input's length, so that a seed can be an ordinary file.
pub fn options(input: &[u8]) -> Options<'static> {
    let profile = Profile::STANDARD[input.len() % 2];
    let comments = Comments::ALL[input.len() % 3];
    Options {
        comments,
        path: "fuzz/input",
        ..Options::plain(profile)
    }
}

/// Panics unless each diagnostic points into its line and is safe to print.
pub fn check(diagnostics: &[Diagnostic]) {
    for each in diagnostics {
        assert!(
            each.line >= 1 && each.column >= 1 && each.width >= 1,
            "{each:?}"
        );
        assert!(
            (each.column + each.width) as usize <= each.source_line.chars().count() + 2,
            "{each:?}"
        );
        for words in each.hint.iter().chain([&each.message]) {
            assert_eq!(hackbuild_formats::text::printable(words), *words);
        }
    }
}

/// Replays a script to its end, with `rows` as the text of every comparison file. A wrong line must
/// differ in at least one column.
pub fn replayed<'a>(
    script: &'a Script,
    rows: &'a str,
    trace: &'a [i64],
) -> Result<Findings<'a>, ReplayError> {
    let texts = script
        .walk()
        .filter_map(|statement| match &statement.command {
            Command::CompareTo(name) => Some((name.as_str(), rows)),
            _ => None,
        });
    let mut replay = Replay::new(script, &texts.collect(), trace)?;
    while replay.step()? {}
    replay.close_comparison();
    let findings = replay.into_findings();
    if let Some(Difference::WrongLine(wrong)) = &findings.first_difference {
        assert!(!wrong.mismatch.differing.is_empty(), "{wrong:?}");
    }
    Ok(findings)
}
