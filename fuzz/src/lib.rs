//! The text formats, included by path so that hackbuild needs no public API. From this folder, for each TARGET:
//!
//! ```sh
//! mkdir -p corpus/TARGET
//! cargo fuzz run TARGET corpus/TARGET seeds/TARGET -- -dict=dictionaries/TARGET.dict -max_total_time=600
//! ```

#[path = "../../src/hack/mod.rs"]
pub mod hack;
#[path = "../../src/text.rs"]
pub mod text;

use hack::asm::Options;
use hack::diagnostic::Diagnostic;
use hack::manifest::Comments;
use hack::profile::Profile;

/// Options that vary with the input's length, so that a seed is an ordinary file.
pub fn options(input: &[u8]) -> Options<'static> {
    let (profile, comments) = (Profile::ALL[input.len() % 2], Comments::ALL[input.len() % 3]);
    Options { profile, comments, max_steps: None, path: "fuzz/input" }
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
