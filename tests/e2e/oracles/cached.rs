//! After any history, `test` gives what it gives on a fresh copy with an empty cache.

use std::collections::HashMap;

use super::EVERYTHING;
use super::files::Sources;
use super::history::{History, bears_on_every_test};
use super::outcome::{Outcome, expect_published};
use crate::support::rig::{Damage, Files, seeded, size};
use crate::support::{Project, Report, tree};

type Options = &'static [&'static str];

/// What else befalls a project between its edits.
#[derive(Clone, Copy, Debug)]
enum Interlude {
    Collect,
    DamageFile,
    Clean,
    TestWith(Options),
}

const INTERLUDES: [Interlude; 6] = [
    Interlude::Collect,
    Interlude::DamageFile,
    Interlude::Clean,
    Interlude::TestWith(&["--comments", "full"]),
    Interlude::TestWith(&["--max-steps", "5"]),
    Interlude::TestWith(&["--quick"]),
];

/// An interlude follows every so many comparisons.
const INTERLUDE_EVERY: usize = 4;

#[test]
#[ignore = "slow"]
fn after_any_history_test_equals_a_fresh_copy_with_an_empty_cache() {
    let mut random = seeded();
    let history = History::new(&mut random);
    let mut oracle = Oracle {
        project: history.start.fresh_copy(),
        sources: history.start,
        known: HashMap::new(),
    };
    let is_quick = size("HACKBUILD_TEST_STEPS", 0) == 0;
    let mut interludes = INTERLUDES;
    random.shuffle(&mut interludes);
    let mut interludes = interludes.into_iter().cycle();
    let mut last = Outcome::of(&test(&oracle.project, &[]));
    let mut comparisons = 0;
    let mut seen_changes = 0;
    for (number, edit) in (1..).zip(&history.edits) {
        println!("{number}: {}: {}", edit.path, edit.name);
        oracle.sources.apply(edit, &oracle.project);
        // An empty cache costs seconds. The other edits each change a test of their own, so one copy can judge them all.
        let can_wait = is_quick && !bears_on_every_test(edit.path) && number < history.edits.len();
        let outcome = if can_wait {
            Outcome::of(&test(&oracle.project, &[]))
        } else {
            oracle.check(&[])
        };
        seen_changes += usize::from(outcome != last);
        last = outcome;
        comparisons += usize::from(!can_wait);
        if !can_wait && comparisons % INTERLUDE_EVERY == 0 {
            oracle.go_through(interludes.next().unwrap(), &mut random);
        }
    }
    // One edit only rewords a comment. If many change nothing, a broken model hides them, and nothing was tested.
    assert!(
        seen_changes * 10 >= history.edits.len() * 9,
        "only {seen_changes} edits changed a verdict"
    );
}

fn test(project: &Project, options: Options) -> Report {
    project.json(&[&["test"], &EVERYTHING[..], options].concat())
}

struct Fresh {
    status: i32,
    outcome: Outcome,
    published: Files,
}

struct Oracle {
    project: Project,
    sources: Sources,
    /// A fresh copy of the same files is built only once.
    known: HashMap<(Sources, Options), Fresh>,
}

impl Oracle {
    fn check(&mut self, options: Options) -> Outcome {
        let fresh = self
            .known
            .entry((self.sources.clone(), options))
            .or_insert_with(|| {
                let copy = self.sources.fresh_copy();
                let report = test(&copy, options);
                assert!(report.status <= 2, "{}\n{}", report.stdout, report.stderr);
                Fresh {
                    status: report.status,
                    outcome: Outcome::of(&report),
                    published: copy.published(),
                }
            });
        let before = self.project.published();
        let report = test(&self.project, options);
        let outcome = Outcome::of(&report);
        outcome.expect(&fresh.outcome);
        report.expect_status(fresh.status);
        expect_published(&self.project, &fresh.published, &before);
        outcome
    }

    fn go_through(&mut self, interlude: Interlude, random: &mut fastrand::Rng) {
        println!("   {interlude:?}");
        let project = &self.project;
        match interlude {
            Interlude::Collect => {
                let limit = project.stat("bytes") * random.u64(20..100) / 100;
                project
                    .json(&["cache", "gc", "--max-size", &limit.to_string()])
                    .expect_status(0);
            }
            Interlude::DamageFile => {
                let folder = project.stored(random.choice(["blobs", "packs"]).unwrap());
                let mut files = tree(&folder);
                files.retain(|_, bytes| bytes.iter().any(|&byte| byte != 0));
                if let Some(name) = random.choice(files.keys()) {
                    let damage = random.choice(Damage::ALL).unwrap();
                    damage.apply(&folder.join(name));
                }
            }
            Interlude::Clean => _ = project.run(&["clean"]).expect_status(0),
            Interlude::TestWith(options) => _ = self.check(options),
        }
        self.check(&[]);
    }
}
