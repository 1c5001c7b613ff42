//! A tool that goes wrong gives one error in its own words, and costs only its tests.

use super::*;
use crate::support::storing;

#[test]
#[ignore = "slow"]
fn each_way_of_going_wrong_is_told_and_never_cached() {
    let cases = [
        (
            "echo no such segment >&2; exit 3",
            "error",
            "failed with status 3",
            "no such segment",
        ),
        (
            "echo cannot parse",
            "error",
            "wrote no Add.asm",
            "cannot parse",
        ),
        (": >Add.asm", "error", "wrote an empty Add.asm", ""),
        (
            "echo @1 >out.asm",
            "error",
            "wrote out.asm, and no Add.asm",
            "",
        ),
        ("ln -s /etc/passwd Add.asm", "error", "wrote no Add.asm", ""),
        (
            "echo stuck at push >&2; sleep 300",
            "timeout",
            "`tool/run Add.vm` was still running",
            "stuck at push",
        ),
        ("yes again", "crash", "wrote more than the limit", "again"),
        ("exec yes >Add.asm", "crash", "SIGXFSZ", ""),
    ];
    let project = course();
    project.write("own.asm", storing(1));
    for (commands, verdict, cause, words) in cases {
        use_shell(&project, commands);
        let timeout = if verdict == "timeout" { "1" } else { "60" };
        for _ in 0..2 {
            let report = project.json(&[
                "test",
                "07",
                "own.asm",
                "--quick",
                "--profile",
                "hack16",
                "--timeout",
                timeout,
            ]);
            assert_eq!(
                report.verdicts(),
                [(ADD, verdict), ("hack16/own.asm", "pass")],
                "{commands}"
            );
            assert!(message(&report, ADD).contains(cause), "{}", report.stdout);
            assert!(
                report.verdict(ADD)["notes"].to_string().contains(words),
                "{}",
                report.stdout
            );
            assert_eq!(report.verdict(ADD)["cached"], false);
        }
    }
    project.expect_no_children();
}

#[test]
fn a_traceback_is_told_once_at_the_users_own_line() {
    let project = with_translator();
    project
        .edit(TRANSLATOR, "import sys\n", "import sys\nimport helper\n")
        .write("tool/helper.py", "\n{}['local']\n");
    let run = project.run(&["-C", "07", "test", ".", "../08"]);
    run.expect_status(1)
        .expect_text("../tool/helper.py:2:1: error: KeyError: 'local'")
        .expect_text("2 errors");
    assert_eq!(run.stdout.matches("Traceback").count(), 1, "{}", run.stdout);
    assert!(!run.stdout.contains("scratch"), "{}", run.stdout);
}

#[test]
fn a_faulty_table_is_refused_at_its_line() {
    let project = course();
    let cases = [
        (
            "[frontend.asm]\nfrom = 'vm'\nto = 'asm'\nrun = ['x']",
            "not asm, file or script",
        ),
        (
            "[frontend.'../x']\nfrom = 'vm'\nto = 'asm'\nrun = ['x']",
            "its name must be",
        ),
        (
            "[frontend.vm]\nfrom = '.vm'\nto = 'asm'\nrun = ['x']",
            "without the dot",
        ),
        (
            "[frontend.vm]\nfrom = 'vm'\nto = 'asm'\nrun = []",
            "`run` needs a command",
        ),
        (
            "[frontend.vm]\nfrom = 'vm'\nto = 'asm'\nrun = ['x']\ninputs = ['../x']",
            "leads out of the project",
        ),
        (
            "[frontend.vm]\nfrom = 'vm'\nto = 'asm'\nrun = ['x']\ninputs = ['[x']",
            "is not a pattern",
        ),
        (
            "[frontend.a]\nfrom = 'a'\nto = 'b'\nrun = ['x']\n[frontend.b]\nfrom = 'b'\nto = 'a'\nrun = ['x']",
            "leads on from",
        ),
    ];
    for (table, cause) in cases {
        project.write("hackbuild.toml", format!("\n{table}\n"));
        project
            .run(&["test"])
            .expect_status(2)
            .expect_text("hackbuild.toml:2:")
            .expect_text(cause);
    }
    for (settings, cause) in [
        ("run = ['no-such-tool']", "not on PATH"),
        ("run = ['sh']\ninputs = ['*.py']", "no file matches"),
    ] {
        configure(&project, settings);
        let report = test(&project).expect_status(1);
        assert!(
            [ADD, CALL]
                .iter()
                .all(|test| message(&report, test).contains(cause)),
            "{}",
            report.stdout
        );
    }
}

#[test]
fn what_a_tool_said_comes_with_a_wrong_row_and_hack_plus_with_a_warning() {
    let project = course();
    use_shell(
        &project,
        "echo 'SET 256, 14' >Add.asm; echo unknown command: add >&2",
    );
    let run = project.run(&["test", "07"]);
    run.expect_status(1)
        .expect_text("Add.asm from 07/Add/Add.vm, and said:\n  unknown command: add");
    run.expect_text("Add.asm:1:1: warning: the course's desktop tools refuse this file");
    assert!(
        !project
            .edit("tool/run", "14", "15")
            .run(&["test", "07"])
            .expect_status(0)
            .stdout
            .contains("unknown")
    );

    let kept = project
        .published()
        .into_keys()
        .find(|name| name.ends_with("Add.asm"))
        .unwrap();
    let notes = format!(".build/{kept}.notes");
    project
        .write(&notes, "mine")
        .run(&["clean"])
        .expect_status(0);
    assert_eq!(project.read(&notes), "mine");

    project.edit("tool/run", "\n", "\r\n");
    assert!(message(&test(&project), ADD).contains("carriage return"));
}

#[test]
fn an_error_on_standard_output_is_shown_without_colour_codes() {
    let project = course();
    project.write(
        "tool/build",
        "#!/bin/sh\nprintf '\\033[31mthe kettle is empty\\033[0m\\n'\nprintf '\\033[0m' >&2\nexit 1\n",
    );
    configure(
        &project,
        "inputs = ['tool/build']\nbuild = ['tool/build']\nrun = ['true']",
    );
    let run = project.run(&["test", "07"]);
    run.expect_status(1).expect_text("  the kettle is empty\n");
    assert!(!run.stdout.contains("[0m"), "{}", run.stdout);
}

#[test]
fn a_wrong_command_is_not_blamed_on_the_inputs() {
    let project = with_translator();
    project.edit("hackbuild.toml", "VMTranslator.py", "Translator.py");
    let run = project.run(&["test", "07"]);
    run.expect_text("the command names `tool/Translator.py`, which is not there");
    assert!(!run.stdout.contains("`inputs`"), "{}", run.stdout);

    let project = course();
    use_shell(&project, "no-such-interpreter \"$1\"");
    let run = project.run(&["test", "07"]);
    run.expect_text("it starts `no-such-interpreter`, which is not on PATH");
    assert!(!run.stdout.contains("`inputs`"), "{}", run.stdout);
}

#[test]
fn a_program_outside_the_system_that_only_a_script_names_is_found() {
    let mut project = course();
    std::fs::create_dir_all(project.outside.join("odd/bin")).unwrap();
    let program = project.script("odd/bin/oddity", "printf '@15\\nD=A\\n@256\\nM=D\\n'");
    let path = std::env::var("PATH").unwrap();
    let path = format!("{}:{path}", program.parent().unwrap().display());
    project.environment.insert("PATH", path.into());
    use_shell(&project, "oddity >Add.asm");
    project.json(&["test", "07"]).expect_status(0);
}

#[test]
fn a_jack_compiler_that_writes_elsewhere_is_told_the_name_of_a_class() {
    let project = with_translator();
    project
        .write("11/Game/Main.jack", "class Main {}")
        .write(
            "11/Game/Game.tst",
            project.read("07/Add/Add.tst").replace("Add", "Game"),
        )
        .write("11/Game/Game.cmp", project.read("07/Add/Add.cmp"));
    let compiler = "[frontend.jack]\nfrom = 'jack'\nto = 'vm'\n\
                    run = ['sh', '-c', 'mkdir out && echo add >out/Main.vm']\n";
    project.write("hackbuild.toml", project.read("hackbuild.toml") + compiler);
    project
        .run(&["test", "11"])
        .expect_status(1)
        .expect_text("wrote out/Main.vm, and no Main.vm beside its source");
}
#[test]
fn a_result_that_is_refused_for_its_size_is_not_cached() {
    let project = course();
    use_shell(&project, "yes @0 | head -c 17000000 >Add.asm");
    let report = project.json(&["test", "07/Add"]).expect_status(1);
    assert!(
        report.stdout.contains("larger than the limit"),
        "{report:?}"
    );
    assert!(project.stat("bytes") < 1_000_000);
}
