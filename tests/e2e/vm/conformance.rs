//! Runs the conformance tests of the VM's model, with real Sail and a real C compiler.

use std::fs;

use crate::support::{Project, repository};

#[test]
#[ignore = "slow"]
fn the_model_passes_its_conformance_tests_and_an_edited_model_does_not() {
    let project = Project::new();
    for path in [
        "sail/vm/vm.sail",
        "sail/vm/vm_memory.h",
        "tests/vm/conformance.sail",
    ] {
        project.write(path, fs::read(repository(path)).unwrap());
    }
    // The VM's model takes the place of the CPU's.
    project.write(
        "sail/hack16.sail_project",
        "hack16_profile {\n  files vm/vm.sail\n}\n",
    );
    let arguments = ["test", "tests/vm/conformance.sail", "--profile", "hack16"];
    project
        .run(&arguments)
        .expect_status(0)
        .expect_text("1 passed");
    project
        .edit(
            "sail/vm/vm.sail",
            "push(sub_bits(x, y))",
            "push(sub_bits(y, x))",
        )
        .run(&arguments)
        .expect_status(1)
        .expect_text("sub subtracts the top");
}
