//! What follows from there being one plan: purity, the graph, and what `watch` keeps, cancels and marks.

mod gate;
mod graph;
mod output;
mod purity;
mod resources;
mod rounds;
mod solver;
mod terminal;

use crate::support::Project;

/// Writes `NAME.tst`, which runs `NAME.asm` and compares R1 with `NAME.cmp`. It passes for `SET R1, 7`.
fn write_script(project: &Project, name: &str) {
    let commands = "repeat 9 { ticktock; } output-list RAM[1]%D1.6.1; output;";
    project.write(
        format!("t/{name}.tst"),
        format!("load {name}.asm, compare-to {name}.cmp, {commands}\n"),
    );
    project.write(format!("t/{name}.asm"), "SET R1, 7\n");
    project.write(format!("t/{name}.cmp"), "| RAM[1] |\n|      7 |\n");
}

/// A shell test that holds where the C compiler is building a runner.
const BUILDS_THE_RUNNER: &str = "grep -qs zrunner_ hackbuild_out.c";
