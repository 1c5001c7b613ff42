//! A random sequence of edits, deletions, options and collections, compared after each step with a build that has no
//! history.

use std::collections::{BTreeMap, HashMap};
use std::fs;

use serde_json::Value;

use crate::faults::inputs::STORE;
use crate::support::rig::{Damage, Files, TEST, seeded, size};
use crate::support::{Project, Report, repository, storing, tree};

const NAMES: [&str; 2] = ["a", "b"];
const SOURCES: usize = 5;
const OPTIONS: [&[&str]; 4] = [&[], &["--comments", "full"], &["--max-steps", "5"], &["--quick"]];

/// The file, and the text to replace in it: nothing, a comment, a wrong result, a type error.
const MODEL_EDITS: [(&str, [&str; 2]); 4] = [
    ("sail/core.sail", ["", ""]),
    ("sail/memory.sail", ["Memory access", "Access to memory"]),
    ("sail/hack_memory.h", STORE),
    ("sail/core.sail", ["value[14 .. 0]", "value[13 .. 0]"]),
];

/// A build from an empty cache takes seconds, so it is made this often and at the end. The other steps are compared
/// with builds whose cache holds only the runtime, the memos and the runners.
const COLD_EVERY: u64 = 25;

fn source(which: usize) -> String {
    match which {
        0 => storing(1),
        1 => storing(2),
        2 => storing(1).replace("the number", "reworded"),
        3 => storing(1) + ".assert R0 == 7\n",
        _ => storing(1) + "D=D*A\n",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct State {
    programs: BTreeMap<&'static str, usize>,
    model: usize,
    options: usize,
}

/// A program's verdict event and its closure, which is empty if there is none.
type Answer = (Value, Files);

impl State {
    fn build(&self, project: &Project) -> BTreeMap<&'static str, Answer> {
        for name in NAMES {
            let path = project.path(format!("programs/{name}.asm"));
            match self.programs.get(name) {
                Some(&which) => _ = project.write(path, source(which)),
                None => _ = fs::remove_file(path),
            }
        }
        let (file, [old, new]) = MODEL_EDITS[self.model];
        project.add_model().edit(file, old, new);
        assert_eq!(fs::read_to_string(repository(file)).unwrap() == project.read(file), self.model == 0);
        let report = project.json(&[&TEST, OPTIONS[self.options]].concat());
        assert!(report.status < 2 && report.count("expected") == self.programs.len() as u64, "{report:?}");
        self.programs.keys().map(|&name| (name, (verdict(&report, name), closure(project, name)))).collect()
    }
}

fn verdict(report: &Report, name: &str) -> Value {
    let mut verdict = report.verdict(&format!("hack16/{name}")).clone();
    verdict.as_object_mut().unwrap().retain(|field, _| field != "ms" && field != "cached");
    verdict
}

fn closure(project: &Project, name: &str) -> Files {
    tree(&project.path(".build/hack16/asm").join(name))
}

/// Changes the state, the cache or `.build`, and says how.
fn step(random: &mut fastrand::Rng, state: &mut State, history: &[State], project: &Project) -> &'static str {
    let name = random.choice(NAMES).unwrap();
    match random.usize(..14) {
        0..=2 => (state.programs.insert(name, random.usize(..SOURCES)), "edit").1,
        3 if state.programs.len() > 1 => (state.programs.remove(name), "delete a program").1,
        3..=5 => (state.clone_from(random.choice(history).unwrap()), "revert").1,
        6 | 7 => (state.model = random.usize(..MODEL_EDITS.len() + 2) % MODEL_EDITS.len(), "edit the model").1,
        8 | 9 => (state.options = random.usize(..OPTIONS.len() + 1) % OPTIONS.len(), "change an option").1,
        10 | 11 => {
            let limit = project.stat("bytes") * random.u64(50..100) / 100;
            (project.json(&["cache", "gc", "--max-size", &limit.to_string()]).expect_status(0), "collect").1
        }
        12 => {
            let blobs =
                tree(&project.stored("blobs")).into_iter().filter(|(_, bytes)| bytes.iter().any(|&byte| byte != 0));
            let (blob, _) = random.choice(blobs.collect::<Vec<_>>()).unwrap();
            (random.choice(Damage::ALL).unwrap().apply(&project.stored("blobs").join(blob)), "damage a blob").1
        }
        _ => (project.run(&["clean"]).expect_status(0), "clean").1,
    }
}

#[test]
fn every_step_of_a_random_sequence_agrees_with_a_fresh_build() {
    let (steps, mut random, project) = (size("HACKBUILD_TEST_STEPS", 10), seeded(), Project::new());
    let mut state = State { programs: [("a", 0), ("b", 1)].into(), ..State::default() };
    let (mut history, mut known) = (vec![state.clone()], HashMap::<State, Answer>::new());
    state.build(&project);
    for number in 1..=steps {
        let what = step(&mut random, &mut state, &history, &project);
        println!("{number}: {what}: {state:?}");
        history.push(state.clone());
        let before = NAMES.map(|name| closure(&project, name));
        let found = state.build(&project);
        let cold = (number % COLD_EVERY == 0 || number == steps).then(|| state.build(&Project::cold()));
        for (name, before) in NAMES.into_iter().zip(before) {
            let Some(&which) = state.programs.get(name) else {
                assert!(closure(&project, name) == before);
                continue;
            };
            let alone = State { programs: [(name, which)].into(), ..state.clone() };
            let fresh = known.entry(alone.clone()).or_insert_with(|| alone.build(&Project::new())[name].clone());
            assert!(cold.iter().all(|cold| cold[name] == *fresh), "{name} from an empty cache");
            assert_eq!(found[name].0, fresh.0);
            // A build that publishes nothing leaves the last good closure.
            assert!(found[name].1 == *if fresh.1.is_empty() { &before } else { &fresh.1 }, "the closure of {name}");
        }
    }
    println!("{steps} steps, {} fresh builds", known.len());
}
