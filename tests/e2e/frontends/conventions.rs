//! `init --frontend` finds out how a translator wants to be called.

use super::*;

const ARGUMENT: &str = "Path(sys.argv[1])";
const BOOTSTRAP_FOR_FOLDERS: &str = "        lines += f\"@256";
const FOR_EACH_FILE: &str = "    for file in files:";
const WRITE_BOOTSTRAP: &str = "lines += f\"@256 D=A @SP M=D {writer.call('Sys.init', 0)}\".split()";

/// Sets up the tests' translator after `edits`, and sees both scripts pass.
#[track_caller]
fn expect_convention(edits: &[(&str, &str)], expected_in_table: &str) {
    let project = course_with_translator_at(TRANSLATOR, edits);
    let table = init(&project);
    assert!(table.contains(expected_in_table), "{table}");
    assert_eq!(test(&project).expect_status(0).verdicts().len(), 2);
}

#[test]
fn a_path_that_starts_with_a_dot() {
    let edit = (ARGUMENT, "Path(sys.argv[1].split('./', 1)[1])");
    expect_convention(&[edit], "\"./{source}\"");
}

#[test]
fn a_folder_that_ends_in_a_slash() {
    let edit = ("source.is_dir()", "sys.argv[1].endswith('/')");
    expect_convention(&[edit], "\"{source/}\"");
}

#[test]
fn always_a_folder() {
    let edits = [
        ("source.is_dir()", "True"),
        (
            BOOTSTRAP_FOR_FOLDERS,
            "        if (source / 'Sys.vm').exists(): lines += f\"@256",
        ),
    ];
    expect_convention(&edits, "\"{folder}\"");
}

#[test]
#[ignore = "slow"]
fn a_path_that_is_asked_for() {
    expect_convention(&[(ARGUMENT, "Path(input('Path? '))")], "printf");
}

#[test]
#[ignore = "slow"]
fn an_option_for_the_source_and_an_option_for_the_result() {
    let edits = [
        (ARGUMENT, "Path(sys.argv[sys.argv.index('--input') + 1])"),
        (
            "result.write_text",
            "Path(sys.argv[sys.argv.index('--out') + 1]).write_text",
        ),
    ];
    expect_convention(
        &edits,
        "\"--input\", \"./{source}\", \"--out\", \"{output}\"",
    );
}

#[test]
fn a_result_with_a_fixed_name() {
    let edit = ("result.write_text", "Path('out.asm').write_text");
    expect_convention(&[edit], "output = \"out.asm\"");
}

#[test]
fn an_option_that_leaves_out_the_bootstrap() {
    let by_default =
        format!("    if '--no-init' not in sys.argv: {WRITE_BOOTSTRAP}\n{FOR_EACH_FILE}");
    let edits = [(WRITE_BOOTSTRAP, "pass"), (FOR_EACH_FILE, &by_default)];
    expect_convention(&edits, "without-bootstrap = [\"--no-init\"]");
}

#[test]
fn an_option_that_adds_the_bootstrap() {
    let edit = (
        BOOTSTRAP_FOR_FOLDERS,
        "        if '--boot' in sys.argv: lines += f\"@256",
    );
    expect_convention(&[edit], "with-bootstrap = [\"--boot\"]");
}

#[test]
fn a_bootstrap_that_the_test_does_not_want_is_named_as_the_cause() {
    let always = format!("    {WRITE_BOOTSTRAP}\n{FOR_EACH_FILE}");
    let edits = [(WRITE_BOOTSTRAP, "pass"), (FOR_EACH_FILE, &always)];
    let project = course_with_translator_at(TRANSLATOR, &edits);
    init(&project);
    let run = project.run(&["test"]);
    run.expect_status(1)
        .expect_text("error: the assembly starts with the bootstrap")
        .expect_text("| @Sys.init")
        .expect_text("`without-bootstrap`")
        .expect_text("1 passed, 1 failed");
    assert!(!run.stdout.contains("no label"), "{}", run.stdout);
}

#[test]
#[ignore = "slow"]
fn a_tool_that_never_works_gets_no_table_and_its_own_error_is_shown() {
    let edit = (FOR_EACH_FILE, "    for file in flies:");
    let project = course_with_translator_at(TRANSLATOR, &[edit]);
    project
        .run(&["init", "--frontend"])
        .expect_status(1)
        .expect_text("failed  to run tool/VMTranslator.py")
        .expect_text("tried `python3 VMTranslator.py {source}` in tool")
        .expect_text("NameError: name 'flies' is not defined");
    assert_eq!(project.read("hackbuild.toml"), "");
}
