//! Nothing that follows from a tool that was replaced during the build is remembered.

use std::fs;
use std::path::PathBuf;

use super::{BUILDS_THE_RUNNER, write_script};
use crate::support::rig::ONE;
use crate::support::{Project, storing};

const TARGETS: [&str; 5] = ["one", "t", "--quick", "--profile", "hack16"];
const FAILING: [(&str, &str); 2] = [("hack16/one", "fail"), ("hack16/t/T.tst", "fail")];
const PASSING: [(&str, &str); 2] = [("hack16/one", "pass"), ("hack16/t/T.tst", "pass")];

/// A program and a script, and a compiler that is replaced by a wrong one while it builds the runner.
struct Swap {
    project: Project,
    original: PathBuf,
    compiler: PathBuf,
}

impl Swap {
    fn new() -> Self {
        let mut project = Project::with_wrapped_tools();
        write_script(project.add_edited_model(), "T");
        let original = PathBuf::from(&project.environment["CC"]);
        let compiler = project.outside.join("cc");
        fs::copy(&original, &compiler).unwrap();
        project.environment.insert("CC", compiler.clone().into());
        let replace = format!("echo '# another compiler' >> '{}'", compiler.display());
        let miscompile = r"sed -i 's/^\( *zD = \)/\11 + /' hackbuild_out.c";
        project.hook(
            "cc",
            &format!("if {BUILDS_THE_RUNNER}; then {replace}; {miscompile}; fi"),
        );
        Self {
            project,
            original,
            compiler,
        }
    }

    fn undo(&self) {
        self.project.hook("cc", "");
        fs::copy(&self.original, &self.compiler).unwrap();
    }
}

#[test]
#[ignore = "slow"]
fn the_verdicts_of_a_miscompiled_runner_are_not_remembered() {
    let swap = Swap::new();
    let test = || swap.project.json(&[&["test"], &TARGETS[..]].concat());
    assert_eq!(test().verdicts(), FAILING);
    swap.undo();
    assert_eq!(test().verdicts(), PASSING);
    assert_eq!(test().count("processes"), 0);
}

#[test]
#[ignore = "slow"]
fn watch_does_not_keep_a_miscompiled_runner() {
    let swap = Swap::new();
    let mut watch = swap.project.start(&[&["watch"], &TARGETS[..]].concat());
    assert_eq!(watch.round().verdicts(), FAILING);
    swap.undo();
    swap.project.write(ONE, storing(2));
    assert_eq!(watch.round().verdicts(), PASSING);
}
