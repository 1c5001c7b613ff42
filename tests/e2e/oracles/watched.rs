//! After each edit, `watch` settles on what a fresh `test` gives.
//!
//! No clock tells that it has settled. An edit is one system call, so whatever `watch` says after it must be about the
//! new files, and all of it is checked.
//!
//! 1. If a fresh `test` now says something else, `watch` owes a round. Nothing more is touched until that has come.
//! 2. Then a script that does not parse, the *marker*, is saved with a new number in it. File events keep their order,
//!    so once a round quotes that number, `watch` has dealt with the edit.

use serde_json::Value;

use super::EVERYTHING;
use super::files::{Content, Edit, Sources};
use super::history::History;
use super::outcome::{Outcome, expect_published};
use crate::support::rig::{Files, seeded};
use crate::support::{Live, Project, Report};

const MARKER: &str = "course/marker.tst";
const MARKER_TEST: &str = "hack16/course/marker.tst";

#[test]
#[ignore = "slow"]
fn after_each_edit_the_settled_round_equals_a_fresh_test() {
    let History {
        start: mut sources,
        edits,
    } = History::new(&mut seeded());
    sources.set(MARKER, marker(0).content);
    let project = sources.fresh_copy();
    // The other oracle vouches for a cache with a history, so the fresh copies share one, apart from the watcher's.
    let reference = Project::cold();
    let mut watch = project.start(&[&["watch"], &EVERYTHING[..]].concat());
    let mut last = fresh(&sources, &reference).answer;
    last.expect_of(&watch.answer());

    for (number, edit) in (1..).zip(&edits) {
        println!("{number}: {}: {}", edit.path, edit.name);
        let before = project.published();
        sources.apply(edit, &project);
        let Fresh { answer, published } = fresh(&sources, &reference);
        if answer != last {
            println!("   a fresh test says something else, so watch owes an answer");
            answer.expect_of(&watch.answer());
        }
        // While the project cannot be read there are no rounds, and so nothing to wait out.
        if let Answer::Round(_) = answer {
            sources.apply(&marker(number), &project);
            settle(&mut watch, &answer, number);
        }
        expect_published(&project, &published, &before);
        last = answer;
    }
}

fn marker(number: usize) -> Edit {
    Edit {
        path: MARKER,
        name: "marker",
        content: Content::Text(format!("mark-{number}-end;\n")),
    }
}

/// Checks every round up to the one that has seen the marker with this `number`.
fn settle(watch: &mut Live, fresh: &Answer, number: usize) {
    loop {
        let round = watch.answer();
        fresh.expect_of(&round);
        if round
            .verdict(MARKER_TEST)
            .to_string()
            .contains(&format!("mark-{number}-end"))
        {
            return;
        }
    }
}

#[derive(PartialEq)]
enum Answer {
    Round(Outcome),
    /// The project cannot be read, and this is what `test` prints.
    Refusal(String),
}

impl Answer {
    /// Checks what `watch` said.
    fn expect_of(&self, report: &Report) {
        match self {
            Self::Round(fresh) => without_the_marker(report).expect(fresh),
            Self::Refusal(fresh) => {
                assert!(
                    report.of("summary").is_empty(),
                    "a fresh test says {fresh}, but here:\n{}",
                    report.stdout
                );
                let message = report.of("error")[0]["message"].as_str().unwrap();
                assert!(
                    fresh.contains(message.rsplit(": ").next().unwrap()),
                    "here:  {message}\nfresh: {fresh}"
                );
            }
        }
    }
}

/// The marker still counts, but its words differ from round to round.
fn without_the_marker(report: &Report) -> Outcome {
    let mut outcome = Outcome::of(report);
    outcome
        .verdicts
        .entry(MARKER_TEST.into())
        .and_modify(|verdict| *verdict = Value::Null);
    outcome
}

struct Fresh {
    answer: Answer,
    published: Files,
}

fn fresh(sources: &Sources, reference: &Project) -> Fresh {
    let mut copy = sources.fresh_copy();
    copy.cache.clone_from(&reference.cache);
    let report = copy.json(&[&["test"], &EVERYTHING[..]].concat());
    let answer = match report.status {
        0 | 1 => Answer::Round(without_the_marker(&report)),
        2 => Answer::Refusal(format!("{}{}", report.stdout, report.stderr)),
        _ => panic!("{}\n{}", report.stdout, report.stderr),
    };
    Fresh {
        answer,
        published: copy.published(),
    }
}
