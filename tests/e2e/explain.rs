//! `explain`, `graph` and `--trace`.

use std::fs;

use crate::faults::inputs::STORE;
use crate::support::rig::{ONE, TEST};
use crate::support::{Project, tree};

const EXPLAIN: [&str; 4] = ["explain", "one", "--profile", "hack16"];

#[test]
fn explain_names_what_changed_and_builds_nothing() {
    let project = Project::with_one();
    project
        .add_model()
        .run(&EXPLAIN)
        .expect_text("no earlier build");
    project.test().expect_status(0);
    let (packs, published) = (tree(&project.stored("packs")), project.published());
    for (file, [old, new], stage, also) in [
        (ONE, ["HALT", "NOP\nHALT"], "assemble", ""),
        (
            "sail/memory.sail",
            ["Memory access", "Access to memory"],
            "sail",
            "",
        ),
        // An edited header is the model's own C, so hackbuild adds hooks for it to the generated C.
        (
            "sail/hack_memory.h",
            STORE,
            "cc",
            "; hackbuild_out.c changed",
        ),
    ] {
        let run = project.edit(file, old, new).run(&EXPLAIN);
        run.expect_status(0)
            .expect_text(&format!("{stage:9} would run: {file} changed{also}\n"));
        run.expect_text("run       may run");
        project.edit(file, new, old);
    }
    let run = project.run(&[&EXPLAIN[..], &["--max-steps", "50"]].concat());
    run.expect_text("--max-steps changed from `unset` to `50`");
    assert!(tree(&project.stored("packs")) == packs && project.published() == published);

    // The verdict cache answers a build without the index, so nothing would run.
    fs::remove_dir_all(project.stored("index")).unwrap();
    assert_eq!(project.run(&EXPLAIN).stdout.matches(" cached\n").count(), 5);
    project.run(&["clean"]).expect_status(0);
    project
        .run(&EXPLAIN)
        .expect_text("its result is no longer in the cache");
    project
        .write(ONE, ".description Tests nothing\nHALT\n")
        .run(&EXPLAIN)
        .expect_text("has no assertion");
}

#[test]
fn the_graph_marks_what_is_cached_and_the_trace_has_each_process() {
    let project = Project::with_one();
    project
        .add_model()
        .json(&[&TEST[..], &["--trace", "trace.json"]].concat())
        .expect_status(0);
    let trace: Vec<serde_json::Value> = serde_json::from_str(&project.read("trace.json")).unwrap();
    for phase in ["B", "E"] {
        assert_eq!(
            trace
                .iter()
                .filter(|span| span["name"] == "process" && span["ph"] == phase)
                .count(),
            3
        );
    }

    project.edit("sail/hack_memory.h", STORE[0], STORE[1]);
    let [dot, mermaid] = ["dot", "mermaid"].map(|form| {
        project
            .run(&["graph", "--profile", "hack16", "--format", form])
            .stdout
    });
    assert!(
        dot.starts_with("digraph hackbuild {\n")
            && dot.ends_with("}\n")
            && mermaid.starts_with("flowchart LR\n")
    );
    for (text, arrow) in [(dot, "->"), (mermaid, "-->")] {
        let id = |label| {
            text.lines()
                .find(|line| line.contains(label))
                .expect(label)
                .trim()
                .split([' ', '['])
                .next()
                .unwrap()
        };
        let chain = [
            ONE,
            "assemble (cached)",
            "driver (cached)",
            "sail (cached)",
            "cc (dirty)",
            "run (waiting)",
        ]
        .map(id);
        for pair in chain.windows(2) {
            assert!(
                text.lines()
                    .any(|line| line.trim_matches([' ', ';']) == pair.join(&format!(" {arrow} "))),
                "{text}"
            );
        }
    }
}
