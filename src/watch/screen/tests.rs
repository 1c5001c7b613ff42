//! Tests of what the screen shows after a series of rounds.

use hackbuild_project::verdict::Engine;
use unicode_width::UnicodeWidthStr;

use super::*;
use crate::report::Decided;

/// Reports a whole round. Each test is given by its name, its failure if it has one, and whether it
/// came from the cache.
fn round(screen: &mut Screen, tests: &[(&str, Option<&str>, bool)]) {
    let mut summary = Summary {
        expected: tests.len(),
        ..Summary::default()
    };
    screen.update(&Event::Plan {
        expected: tests.len(),
        model: "built in",
    });
    for &(test, failure, cached) in tests {
        let described = &DescribedResult::new(
            failure.map_or(Verdict::Pass, |_| Verdict::Fail),
            failure.unwrap_or_default(),
        );
        *(if failure.is_some() {
            &mut summary.fail
        } else {
            &mut summary.pass
        }) += 1;
        let decided = Decided {
            test,
            described,
            engine: Engine::Driver,
            cached,
            provisional: false,
            unconfirmed: false,
            ms: 0.0,
            annotation: None,
        };
        screen.update(&Event::Verdict(decided));
    }
    screen.update(&Event::Summary(&summary));
}

fn picture(screen: &mut Screen, width: usize, height: usize) -> Vec<String> {
    screen
        .lines(width, height)
        .iter()
        .map(|line| anstream::adapter::strip_str(line).to_string())
        .collect()
}

#[test]
fn failures_come_first_the_latest_on_top_and_removed_tests_go() {
    let mut screen = Screen::default();
    round(
        &mut screen,
        &[
            ("a", None, false),
            ("b", Some("old"), false),
            ("c", None, false),
            ("gone", None, false),
        ],
    );
    round(
        &mut screen,
        &[
            ("a", None, true),
            ("b", Some("old"), true),
            ("c", Some("new"), false),
        ],
    );
    let picture = picture(&mut screen, 80, 24);
    assert!(
        picture[0].starts_with("1 passed, 2 failed (3 expected"),
        "{picture:?}"
    );
    let rest = [
        "",
        "fail    c: new",
        "fail    b: old",
        "pass    a",
        "",
        "r rerun   q quit   model: built in",
    ];
    assert_eq!(picture[1..], rest);
}

#[test]
fn a_small_terminal_is_never_overrun_and_is_told_what_is_left_out() {
    let mut screen = Screen::default();
    let failure =
        Some("raise the limit with --max-steps, 漢字 and a_very_long_word_that_fits_on_no_line");
    round(
        &mut screen,
        &[
            ("a", failure, false),
            ("b", None, false),
            ("c", None, false),
        ],
    );
    for (width, height) in (12..70).flat_map(|width| (2..20).map(move |height| (width, height))) {
        let picture = picture(&mut screen, width, height);
        assert!(
            picture.len() <= height && picture.iter().all(|line| line.width() <= width),
            "{picture:?}"
        );
        let breaks_the_flag = picture.iter().any(|line| line.ends_with("--max-"));
        assert!(width < 16 || !breaks_the_flag, "{picture:?}");
    }
    assert_eq!(picture(&mut screen, 200, 5)[3], "and 2 more");
}

#[test]
fn an_error_between_rounds_replaces_the_stale_verdicts_as_plain_text() {
    let mut screen = Screen::default();
    round(&mut screen, &[("a", None, false)]);
    screen.update(&Event::Error {
        message: "hackbuild.toml: \x1b[2J",
    });
    let picture = picture(&mut screen, 80, 24);
    assert_eq!(picture[1], r"error: hackbuild.toml: \u{1b}[2J");
    assert!(
        screen.last_summary().is_none() && !picture.iter().any(|line| line.starts_with("pass")),
        "{picture:?}"
    );
}

#[test]
fn skips_are_folded_until_a_key_lists_them_and_the_list_scrolls() {
    let mut screen = Screen::default();
    round(&mut screen, &[("z", None, false)]);
    for test in (10..60).map(|n| format!("hack16/01/Chip{n}.tst")) {
        let described = &DescribedResult::new(Verdict::Skip, "it tests a chip");
        let (engine, cached, provisional, unconfirmed) = (Engine::Runner, false, false, false);
        screen.update(&Event::Verdict(Decided {
            test: &test,
            described,
            engine,
            cached,
            provisional,
            unconfirmed,
            ms: 0.0,
            annotation: None,
        }));
    }
    let folded = picture(&mut screen, 80, 10);
    assert_eq!(
        folded[2..4],
        [
            "pass    z",
            "skip    50 tests: it tests a chip (Chip10.tst, Chip11.tst, Chip12.tst, ...)"
        ]
    );
    assert!(folded[5].contains("v list all"), "{folded:?}");

    screen.press(Key::ListAll);
    assert!(picture(&mut screen, 80, 10)[3].contains("Chip10.tst: it tests a chip"));
    screen.press(Key::Down);
    assert!(picture(&mut screen, 80, 10)[2].contains("Chip10.tst"));
    screen.press(Key::End);
    let end = picture(&mut screen, 80, 10);
    assert!(
        end[0].starts_with("1 passed") && end[7].contains("Chip59.tst") && end[8].is_empty(),
        "{end:?}"
    );
    screen.press(Key::PageUp);
    assert!(picture(&mut screen, 80, 10)[7].contains("Chip52.tst"));
}
