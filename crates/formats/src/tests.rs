//! Tests of the small shared modules, and helpers for the other tests.

use super::asm::Options;
use super::diagnostic::{Diagnostic, excerpt};
use super::lines;
use super::manifest::Comments;
use super::profile::Profile;
use super::source_map::SourceMap;

pub fn options(profile: Profile, comments: Comments) -> Options<'static> {
    Options {
        comments,
        path: "programs/p.asm",
        ..Options::plain(profile)
    }
}

/// Formats each diagnostic on its own line, as `line:column+width message (hint)`.
pub fn brief(diagnostics: &[Diagnostic]) -> String {
    let one = |each: &Diagnostic| {
        let hint = each
            .hint
            .as_ref()
            .map(|hint| format!(" ({hint})"))
            .unwrap_or_default();
        format!(
            "{}:{}+{} {}{hint}",
            each.line, each.column, each.width, each.message
        )
    };
    diagnostics.iter().map(one).collect::<Vec<_>>().join("\n")
}

/// Returns `text` with a few random deletions and insertions.
pub fn damaged(text: &str, rng: &mut fastrand::Rng) -> String {
    const PIECES: [&str; 20] = [
        "(", ")", "\"", "\\", "/*", "*/", "//", "\r", "\n", "é", "\u{1b}", " ", "\u{a0}", "{", "}",
        ";", "=", "%", "0", "-",
    ];
    let mut text = text.to_owned();
    for _ in 0..rng.usize(1..4) {
        let start = text.floor_char_boundary(rng.usize(..=text.len()));
        let end = text.floor_char_boundary(start + rng.usize(..4));
        text.replace_range(
            start..end,
            PIECES.get(rng.usize(..PIECES.len() + 4)).unwrap_or(&""),
        );
    }
    text
}

/// Asserts the properties of diagnostics that a renderer relies on.
pub fn assert_placed(text: &str, diagnostics: &[Diagnostic]) {
    assert!(
        diagnostics.is_sorted_by_key(|each| (each.line, each.column)),
        "{text:?}"
    );
    for each in diagnostics {
        assert_eq!(
            each.source_line,
            lines(text)
                .nth(each.line as usize - 1)
                .unwrap_or_default()
                .trim_end()
        );
        assert!(
            (each.column + each.width) as usize <= each.source_line.chars().count() + 2,
            "{each:?}"
        );
        assert!(
            !brief(std::slice::from_ref(each)).contains(|c: char| c.is_control() && c != '\t'),
            "{each:?}"
        );
    }
}

#[test]
fn every_line_end_ends_one_line() {
    assert_eq!(
        lines("a\nb\r\nc\rd\n\r\r\ne").collect::<Vec<_>>(),
        ["a", "b", "c", "d", "", "", "e"]
    );
    assert_eq!(lines("a\r\n").collect::<Vec<_>>(), ["a"]);
    assert_eq!(lines("").count(), 0);
}

#[test]
fn a_source_map_survives_storage_and_is_small() {
    let numbers: Vec<u32> = [3, 3, 4, 9].into_iter().chain(10..32774).collect();
    let mut map = SourceMap::default();
    numbers.iter().for_each(|&line| map.push(line));
    let bytes = postcard::to_stdvec(&map).unwrap();
    assert!(bytes.len() < 16);
    let map: SourceMap = postcard::from_bytes(&bytes).unwrap();
    assert_eq!(
        (0..=u16::MAX)
            .map_while(|address| map.line_of(address))
            .collect::<Vec<_>>(),
        numbers
    );
    assert_eq!(SourceMap::default().line_of(0), None);
}

#[test]
fn an_excerpt_is_printable_and_cut_between_characters() {
    assert_eq!(excerpt("a\u{1b}b", 20), "a\\u{1b}b");
    assert_eq!(excerpt("éééé", 8), "éééé");
    assert_eq!(excerpt("ééééé", 8), "éé...");
}
