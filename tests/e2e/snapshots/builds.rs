//! The results that come from the assembler, frontends, Sail and proofs, as text and as JSON.

use super::Snapshot;
use crate::support::rig::ONE;
use crate::support::{Project, storing};

const SAIL_TEST: &str = "tests/sail/hack16/t.sail";

/// Returns a project with a script that tests the translation of `Add.vm`.
fn with_vm_program() -> Project {
    let project = Project::cold();
    let script = "load Add.asm, compare-to Add.cmp, output-list RAM[0]%D1.6.1; ticktock; output;\n";
    project
        .write("Add/Add.vm", "push constant 7\n")
        .write("Add/Add.tst", script)
        .write("Add/Add.cmp", "|RAM[0]|\n|7|\n");
    project
}

fn configure_translator(project: &Project, settings: &str) {
    let config = format!("[frontend.vm]\nfrom = 'vm'\nto = 'asm'\n{settings}\n");
    project.write("hackbuild.toml", config);
}

#[test]
fn assembly_errors() {
    let project = Project::cold();
    let mut snapshot = Snapshot::default();
    let test = "test --quick --profile hack16";
    project.write(ONE, "(Loop)\n@loop\n0;JMP\n");
    snapshot.add(&project, test);
    project.write(ONE, format!("(Loop)\n@loop\n0;JMP\n{}", storing(1)));
    snapshot.add(&project, &format!("{test} --deny-warnings"));
    project.write(ONE, storing(1));
    snapshot.add(&project, &format!("{test} --standard"));
    snapshot.add(&project, "run one --quick --set R0=nowhere");

    let project = with_vm_program();
    project.write("Add/Add.asm", "// your code here\n");
    snapshot.add(&project, "test Add/Add.tst");
    snapshot.check("assembly_errors");
}

#[test]
fn a_users_assembler() {
    let project = Project::cold();
    let config = "[frontend.mine]\nfrom = 'asm'\nto = 'hack'\ninputs = ['words']\n\
                  run = ['cat', 'words']\noutput = 'stdout'\n";
    project
        .write("hackbuild.toml", config)
        .write("Sum.asm", "@5\nD=M\n");
    let mut snapshot = Snapshot::default();
    for words in [
        "0000000000000101\n1111110000010000\n",
        "0000000000000101\n1110110000010000\n",
        "101\n110\n111\n",
    ] {
        project.write("words", words);
        snapshot.add(&project, "test Sum.asm");
        snapshot.add(&project, "assemble Sum.asm --check words");
    }
    snapshot.check("a_users_assembler");
}

#[test]
fn a_frontend_that_fails() {
    let project = with_vm_program();
    project.write("tool/table.txt", "");
    configure_translator(
        &project,
        "inputs = ['tool/run.sh']\nrun = ['sh', 'tool/run.sh', '{source}']",
    );
    let mut snapshot = Snapshot::default();
    for commands in [
        "echo 'Add.vm:1: unknown command' >&2; exit 1",
        "echo 'table.txt: no such file' >&2; echo @0 > Add.asm; exit 2",
        "true",
        ": > Add.asm",
        "echo @0 > Other.asm",
        "echo 'skipping a command'; echo 'D=D*A' > Add.asm",
        "echo 'skipping a command'; echo @0 > Add.asm",
    ] {
        project.write("tool/run.sh", commands);
        snapshot.add(&project, "test Add/Add.tst");
    }
    snapshot.check("a_frontend_that_fails");
}

#[test]
fn a_frontend_that_is_misconfigured() {
    let project = with_vm_program();
    project
        .write("tool/dos", "#!/bin/sh\r\ntrue\r\n")
        .write("Add.vm/notes", "");
    let mut snapshot = Snapshot::default();
    for settings in [
        "inputs = ['absent']\nrun = ['true']",
        "inputs = ['tool/dos']\nrun = ['no-such-program']",
        "inputs = ['tool/dos']\nrun = ['tool/absent']",
        "inputs = ['tool/dos']\nrun = ['tool/dos']",
        "inputs = ['Add.vm/notes']\nrun = ['true']",
        "inputs = ['tool/dos']\nrun = ['true']\noutput = 'stdout'",
        "inputs = ['tool/dos']\nbuild = ['false']\nrun = ['true']",
    ] {
        configure_translator(&project, settings);
        snapshot.add(&project, "test Add/Add.tst");
    }
    snapshot.check("a_frontend_that_is_misconfigured");
}

#[test]
fn conformance_tests() {
    let project = Project::new();
    let mut snapshot = Snapshot::default();
    for source in [
        "function main() -> unit = ()\n",
        "function main() -> unit = {\n  print_endline(\"started\");\n  assert(D == 0x0001, \"D is 1\")\n}\n",
        "function main() -> unit = absent()\n",
        "function main() -> bool = false\n",
        "$include \"absent.sail\"\nfunction main() -> unit = ()\n",
    ] {
        project.write(SAIL_TEST, source);
        snapshot.add(&project, "test");
    }
    snapshot.check("conformance_tests");
}

#[test]
fn model_checks() {
    let include = "$include \"core.sail\"";
    let operand = "enum which = { First, Second }";
    let clause = "union clause instruction = Clear : which\nfunction clause execute(Clear(_)) = ()";
    let project = Project::new();
    let mut snapshot = Snapshot::default();
    for text in [
        include.to_owned(),
        format!("{include}\n{operand}\n{clause}"),
    ] {
        project.add_model().edit("sail/hack16.sail", include, &text);
        snapshot.add(&project, "check --profile hack16");
    }

    let test = "test --profile hack16";
    project.write(ONE, storing(1));
    let early_enum = format!("{operand}\n{include}\n{clause}");
    project
        .add_model()
        .edit("sail/hack16.sail", include, &early_enum);
    snapshot.add(&project, test);
    project
        .add_model()
        .edit("sail/core.sail", "PC + 0b000_0000_0000_0001", "PC + 1");
    snapshot.add(&project, test);
    project.add_model();
    let core = project.read("sail/core.sail");
    project.write("sail/core.sail", core.replace("hack_step", "one_step"));
    snapshot.add(&project, test);
    snapshot.check("model_checks");
}

#[test]
fn proofs() {
    let source = "\
$property
function holds(x : bits(4)) -> bool = x + x != 0x1
$property
function asserts(x : bits(4)) -> bool = { assert(x != 0x5, \"five\"); true }
$property
function reads() -> bool = D != 0x0007
$property
function unbounded(x : int) -> bool = x + 1 > x
$property
function divides(x : range(0, 3)) -> bool = tdiv_int(6, x) >= 0
$ifdef NEVER
$property
function hidden() -> bool = false
$endif
";
    let project = Project::new();
    project.write(SAIL_TEST, source);
    let mut snapshot = Snapshot::default();
    for property in [
        "holds",
        "asserts",
        "reads",
        "unbounded",
        "divides",
        "hidden",
    ] {
        snapshot.add(&project, &format!("test {SAIL_TEST}#{property}"));
    }
    snapshot.check("proofs");
}

#[test]
fn explain_lists_only_the_nodes_that_did_some_work() {
    let project = Project::new();
    let property = "$property\nfunction p(x : bits(4)) -> bool = x + x != 0x1\n";
    project
        .write(SAIL_TEST, property)
        .write(ONE, ".description Multiplies\nD=D*A\n");
    project
        .run(&["test", "--profile", "hack16"])
        .expect_status(1);

    let report = project.json(&["explain", "--profile", "hack16"]);
    let stages = |test: &str| {
        let mut forecasts = report.of("forecast");
        forecasts.retain(|forecast| forecast["test"] == test);
        Vec::from_iter(forecasts.iter().map(|forecast| forecast["stage"].clone()))
    };
    assert_eq!(stages("hack16/sail/t#p"), ["sail", "prove"]);
    assert_eq!(stages("hack16/one"), ["assemble"]);
}
