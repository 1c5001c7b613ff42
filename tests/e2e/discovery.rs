//! Which tests there are: none drops out in silence, none runs on another's model, and each has its own name.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use crate::support::{Project, Report, Run, copy_tree, repository, storing};

const QUICK: [&str; 4] = ["test", "--quick", "--profile", "hack16"];
const PASSING: &str = "function main() -> unit = assert(true)\n";
const FAILING: &str = "function main() -> unit = assert(false)\n";

fn quick(project: &Project, arguments: &[&str]) -> Report {
    project.json(&[&QUICK, arguments].concat())
}

fn notes(report: &Report) -> Vec<&str> {
    report
        .of("note")
        .iter()
        .map(|note| note["message"].as_str().unwrap())
        .collect()
}

/// `NAME.tst`, which passes if `NAME.asm` leaves 1 in R1.
fn add_script(project: &Project, folder: &str, name: &str) {
    let script = format!(
        "load {name}.asm, compare-to {name}.cmp, repeat 9 {{ ticktock; }} output-list RAM[1]; output;"
    );
    project.write(
        format!("{folder}/{name}.tst"),
        script.replace("RAM[1]", "RAM[1]%D1.6.1"),
    );
    project
        .write(format!("{folder}/{name}.cmp"), "|RAM[1]|\n|1|\n")
        .write(format!("{folder}/{name}.asm"), "SET R1, 1");
}

/// A workspace with no `hackbuild.toml`. Its Hack package is `isa/hack/`, and has a model of its own.
fn workspace() -> Project {
    let project = Project::new();
    fs::remove_file(project.path("hackbuild.toml")).unwrap();
    copy_tree(
        &repository("tests/e2e/naive-model"),
        &project.path("isa/hack"),
    );
    project
        .write("isa/hack/programs/one.asm", storing(1))
        .write("isa/hack/tests/sail/hack16/t.sail", FAILING);
    project
}

#[test]
fn a_package_with_another_model_is_not_tested_on_this_one() {
    let project = workspace();
    add_script(&project, "isa/hack/course", "P");
    let report = quick(&project, &[]).expect_status(1);
    let expected = [
        ("hack16/isa/hack/course/P.tst", "pass"),
        ("hack16/isa/hack/programs/one.asm", "error"),
        ("hack16/isa/hack/tests/sail/hack16/t.sail", "error"),
    ];
    assert_eq!(report.verdicts(), expected);
    report.expect_text("`hackbuild -C isa/hack test`");
    assert!(
        matches!(notes(&report)[..], [note] if note.contains("isa/hack/ has a model of its own")),
        "{report:?}"
    );

    quick(&project, &["isa/hack/programs/one.asm"])
        .expect_status(1)
        .expect_text("-C isa/hack");
    let report = quick(&project, &["-C", "isa/hack/programs"]).expect_status(1);
    assert_eq!(report.verdicts(), [("hack16/one.asm", "error")]);
    report.expect_text("`hackbuild -C .. test`");

    // Under a root that is marked, `-C` alone would come back to that root.
    project.write("hackbuild.toml", "");
    quick(&project, &[])
        .expect_status(1)
        .expect_text("put a hackbuild.toml there");
}

#[test]
fn a_package_with_an_unchanged_copy_of_the_model_is_tested() {
    let project = Project::new();
    project
        .add_model()
        .write("alice/programs/one.asm", storing(1));
    fs::rename(project.path("sail"), project.path("alice/sail")).unwrap();
    quick(&project, &[]).expect_status(0);
    project.edit("alice/sail/core.sail", "x + y", "x - y");
    assert_eq!(
        quick(&project, &[]).verdicts(),
        [("hack16/alice/programs/one.asm", "error")]
    );
}

#[test]
#[ignore = "slow"]
fn the_conformance_tests_of_the_named_model_are_counted() {
    let project = workspace();
    project
        .write("hackbuild.toml", "[model]\nroot = \"isa/hack\"\n")
        .write("programs/two.asm", storing(2));
    let report = quick(&project, &[]).expect_status(1);
    assert_eq!(
        report.verdicts(),
        [
            ("hack16/isa/hack/tests/sail/hack16/t.sail", "fail"),
            ("hack16/two", "pass")
        ]
    );
}

#[test]
fn a_test_of_a_profile_that_hackbuild_lacks_is_an_error() {
    let project = Project::with_programs();
    project
        .add_model()
        .write("sail/hack64.sail_project", "")
        .write("tests/sail/hack64/never.sail", FAILING);
    let report = project.json(&["test", "--quick"]).expect_status(1);
    assert_eq!((report.count("expected"), report.count("error")), (5, 1));
    assert!(
        report.verdict("hack64/sail/never")["message"]
            .as_str()
            .unwrap()
            .contains("no [profile.hack64]")
    );
    assert_eq!(quick(&project, &[]).expect_status(0).count("expected"), 2);
}

#[test]
fn a_project_file_says_what_a_conformance_test_is_made_of() {
    let project = Project::new();
    project.write(
        "tests/sail/hack16/x.sail",
        "function main() -> unit = assert(seven() == 7)\n",
    );
    project.write(
        "tests/sail/hack16/helper.sail",
        "function seven() -> int = 7\n",
    );
    project.write(
        "tests/sail/hack16/x.sail_project",
        "x {\n requires hack16_profile\n files helper.sail, x.sail\n}\n",
    );
    assert_eq!(
        quick(&project, &[]).expect_status(0).verdicts(),
        [("hack16/sail/x", "pass")]
    );
    assert_eq!(
        quick(&project, &["tests/sail/hack16/helper.sail"]).verdicts(),
        [("hack16/sail/x", "pass")]
    );

    project.write("tests/sail/hack16/x.sail_project", "garbage");
    fs::remove_file(project.path("tests/sail/hack16/helper.sail")).unwrap();
    let report = quick(&project, &[]).expect_status(1);
    assert_eq!(report.verdicts(), [("hack16/sail/x", "error")]);
    report.expect_text("tests/sail/hack16/x.sail_project");
}

#[test]
fn tests_that_are_passed_over_get_a_note() {
    let project = Project::with_programs();
    assert_eq!(notes(&quick(&project, &[])), [""; 0]);
    project
        .write("programs/week2/b.asm", storing(3))
        .write("tests/sail/hack_16/t.sail", PASSING);
    add_script(&project, "04/mult", "Mult");
    let report = quick(&project, &[]).expect_status(0);
    assert_eq!(report.count("expected"), 2);
    report
        .expect_text("passed over 2 test files")
        .expect_text("04/mult/ (1), programs/week2/ (1)");
    report
        .expect_text("passed over 1 test file")
        .expect_text("tests/sail/hack_16/ (1)");

    project
        .write("04/fill/CACHEDIR.TAG", "")
        .write("04/fill/a.asm", storing(4))
        .write("04/fill/b.asm", storing(5));
    symlink("../programs", project.path("04/more")).unwrap();
    let report = quick(&project, &["04"]).expect_status(0);
    assert_eq!((report.count("expected"), notes(&report).len()), (1, 2));
    report
        .expect_text("CACHEDIR.TAG: 04/fill/ (2)")
        .expect_text("links to folders: 04/more");
}

#[test]
fn a_folder_that_cannot_be_searched_is_one_error_and_the_rest_run() {
    let project = Project::new();
    project
        .write("open/a.asm", storing(1))
        .write("locked/b.asm", storing(2));
    let set_mode = |mode| {
        fs::set_permissions(project.path("locked"), fs::Permissions::from_mode(mode)).unwrap()
    };
    set_mode(0o000);
    let mut command = project.command(&[]);
    if rustix::process::geteuid().is_root() {
        let binary = command.get_program().to_owned();
        command = project.command_of("setpriv");
        command
            .arg("--bounding-set=-dac_override,-dac_read_search")
            .arg(binary);
    }
    command.args(["test", "--quick", "--format", "json"]);
    let report = Report::from(Run::of(command));
    set_mode(0o755);
    let expected = [
        ("hack16/locked/", "error"),
        ("hack16/open/a.asm", "pass"),
        ("hack32/open/a.asm", "pass"),
    ];
    assert_eq!(report.verdicts(), expected, "{report:?}");
    report
        .expect_status(1)
        .expect_text("cannot search locked/ for tests: Permission denied");
}

#[test]
fn files_whose_names_would_read_alike_get_names_of_their_own() {
    let project = Project::new();
    project.write(Path::new(OsStr::from_bytes(b"a\xff/p.asm")), storing(1));
    project.write(
        Path::new(OsStr::from_bytes(b"a\xfe/p.asm")),
        storing(2).replace("== 2", "== 3"),
    );
    project
        .write("programs/x.asm.asm", storing(3))
        .write("x.asm", storing(4));
    let expected = [
        ("hack16/a\\xFE/p.asm", "fail"),
        ("hack16/a\\xFF/p.asm", "pass"),
        ("hack16/programs/x.asm.asm", "pass"),
        ("hack16/x.asm", "pass"),
    ];
    assert_eq!(quick(&project, &["."]).verdicts(), expected);
}

#[test]
fn each_named_folder_that_holds_no_test_gets_a_note() {
    let project = Project::cold();
    add_script(&project, "07", "Add");
    project
        .write("06/Max.asm", "@0\nD=M\n")
        .write("08/notes.txt", "")
        .write("tests/sail/hack32/wide.sail", PASSING);
    let report = quick(&project, &["06", "07", "08", "tests/sail/hack32"]).expect_status(0);
    let expected = [
        "06/ holds no test; its .asm files have no script and no assertion, and no assembler of yours is tested on them",
        "08/ holds no test",
        "tests/sail/hack32/ holds no test",
    ];
    assert_eq!(notes(&report), expected);
    assert_eq!(notes(&quick(&project, &["07"])), [""; 0]);
}
