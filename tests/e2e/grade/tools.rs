//! Students' own translators and assemblers.

use super::{expect_as_named, grade, zip};
use crate::frontends::without_sandbox;
use crate::support::rig::not_run;
use crate::support::{Project, Run};

const TRANSLATOR: &str = include_str!("../frontends/VMTranslator.py");
const SUM: &str = "@15\nD=A\n@256\nM=D\n";

/// `None` if there is no sandbox, in which case grading is refused.
fn with_frontends() -> Option<Project> {
    let project = Project::cold();
    project
        .write(
            "suite/07/Add/Add.vm",
            "push constant 7\npush constant 8\nadd\n",
        )
        .write("suite/07/Add/Add.asm", SUM);
    let script = "compare-to Add.cmp, set RAM[0] 256, repeat 60 { ticktock; } output-list RAM[256]%D1.6.1; output;";
    project
        .write("suite/07/Add/Add.tst", script)
        .write("suite/07/Add/Add.cmp", "|RAM[256]|\n|     15 |\n");
    let python = "inputs = ['**/*.py']\nrun = ['python3', 'VMTranslator.py', '{source}']";
    let make =
        "inputs = ['Makefile', '*.c']\nbuild = ['make']\nrun = ['./VMtranslator', '{source}']";
    let table = |name, rest| format!("[frontend.{name}]\nfrom = 'vm'\nto = 'asm'\n{rest}\n");
    project.write(
        "suite/hackbuild.toml",
        table("python", python) + &table("make", make),
    );
    project.write("class/a pass/VMTranslator.py", TRANSLATOR);
    if project
        .run(&["toolchain", "show"])
        .stdout
        .contains("can read and write whatever you can")
    {
        project
            .run(&["grade", "suite", "class"])
            .expect_status(2)
            .expect_text("--no-sandbox");
        not_run("this kernel has no Landlock");
        return None;
    }
    Some(project)
}

#[test]
fn each_students_own_tool_is_found_built_and_run() {
    let Some(project) = with_frontends() else {
        return;
    };
    let wrong = TRANSLATOR
        .replace("M=D+M", "M=D|M")
        .replace("D=A {PUSH}\"\n        if", "D=-A {PUSH}\"\n        if");
    let in_c = format!(
        "#include <stdio.h>\nint main() {{ fputs({SUM:?}, fopen(\"Add.asm\", \"w\")); }}\n"
    );
    let makefile = "VMtranslator: main.c\n\tcc -o VMtranslator main.c\n";
    let files: &[(&str, &str)] = &[
        ("deep pass/src/vmtranslator.py", "import parts.all\n"),
        ("deep pass/src/parts/all.py", TRANSLATOR),
        ("projects pass/07/VMTranslator.py", TRANSLATOR),
        ("projects pass/08/VMTranslator.py", &wrong),
        ("stale fail/VMTranslator.py", &wrong),
        ("stale fail/07/Add/Add.asm", SUM),
        ("only asm missing/07/Add/Add.asm", SUM),
        ("both ambiguous/VMTranslator.py", TRANSLATOR),
        ("both ambiguous/Makefile", makefile),
        ("both ambiguous/main.c", &in_c),
        ("stated pass/main.c", "not C"),
        ("stated pass/VMTranslator.py", TRANSLATOR),
        ("stated pass/Makefile", makefile),
        ("stated pass/lang.txt", "python3\ndebug\n"),
        (
            "throws build/tool/VMTranslator.py",
            "\nraise ValueError('mine')\n",
        ),
    ];
    files
        .iter()
        .for_each(|(name, text)| _ = project.write(format!("class/{name}"), text));
    project.write(
        "class/c pass.zip",
        zip(&[
            ("Makefile", makefile.as_bytes()),
            ("main.c", in_c.as_bytes()),
        ]),
    );
    let (results, run) = grade(&project, &["class"]);
    expect_as_named(&results, 9);
    run.expect_text("throws build/tool/VMTranslator.py:2:1: ValueError: mine")
        .expect_text("stale fail/(made)/Add.asm");
    assert!(!project.path("suite/.build").exists());
}

#[test]
fn a_tool_that_hangs_crashes_fills_the_disk_or_reaches_out_costs_only_its_own_mark() {
    let Some(project) = with_frontends() else {
        return;
    };
    let copying = |file: &str| {
        format!(
            "import shutil\nshutil.copy({:?}, 'Add.asm')\n",
            project.path(file)
        )
    };
    for (name, code) in [
        ("hangs timeout", "import time\ntime.sleep(600)\n".into()),
        ("dies crash", "import os\nos.abort()\n".into()),
        (
            "fills crash",
            "import time\nfor n in range(9): open(str(n), 'w').truncate(200 << 20)\ntime.sleep(600)\n".into(),
        ),
        ("lies build", "exit('No space left on device')\n".into()),
        ("takes the teacher's build", copying("suite/07/Add/Add.asm")),
        ("takes a friend's build", copying("class/a pass/Add.asm")),
    ] {
        project.write(format!("class/{name}/VMTranslator.py"), code);
    }
    project.write("class/a pass/Add.asm", SUM);
    expect_as_named(
        &grade(&project, &["class", "--timeout", "5", "-j", "4"]).0,
        7,
    );
}

/// Replaces the suite's frontends by these, each with its name and the rest of its table.
fn set_frontends(project: &Project, frontends: &[(&str, &str)]) {
    let table = |(name, rest): &(&str, &str)| {
        format!("[frontend.{name}]\nfrom = 'vm'\nto = 'asm'\n{rest}\n")
    };
    project.write(
        "suite/hackbuild.toml",
        frontends.iter().map(table).collect::<String>(),
    );
}

#[test]
fn the_source_is_graded_and_not_what_an_earlier_build_left() {
    let Some(project) = with_frontends() else {
        return;
    };
    set_frontends(
        &project,
        &[(
            "c",
            "inputs = ['**/*']\nbuild = ['make']\nrun = ['./tool', '{source}']",
        )],
    );
    let source = |code: &str| {
        format!(
            "#include <stdio.h>\nint main() {{ fputs({code:?}, fopen(\"Add.asm\", \"w\")); }}\n"
        )
    };
    let (right, wrong) = (source(SUM), source("@0\n"));
    for (student, built, handed_in) in [
        ("mended pass", &wrong, &right),
        ("broken fail", &right, &wrong),
    ] {
        let folder = format!("built/{student}");
        project.write(
            format!("{folder}/Makefile"),
            "tool: main.o\n\tcc -o tool main.o\n",
        );
        project.write(format!("{folder}/main.c"), built);
        assert!(
            project
                .command_of("make")
                .args(["-s", "-C", &folder])
                .status()
                .unwrap()
                .success()
        );
        project.write(format!("{folder}/main.c"), handed_in);
    }
    expect_as_named(&grade(&project, &["built"]).0, 2);
}

#[test]
fn a_tool_gets_the_templates_that_inputs_lists_and_never_an_old_result() {
    let Some(project) = with_frontends() else {
        return;
    };
    let copying = |file: &str| format!("import shutil\nshutil.copy('{file}', 'Add.asm')\n");
    project.write(
        "own/assembly pass/VMTranslator.py",
        copying("templates/add.asm"),
    );
    project.write("own/assembly pass/templates/add.asm", SUM);
    project.write(
        "own/vm code pass/VMTranslator.py",
        copying("templates/add.vm"),
    );
    project
        .write("own/vm code pass/templates/add.vm", SUM)
        .write("own/vm code pass/Add.vm", "left over");
    project
        .write("own/old result build/VMTranslator.py", "pass\n")
        .write("own/old result build/Add.asm", SUM);
    // These two copies differ only in the tests beside them.
    for (copy, test) in [("first", "One"), ("second", "Two")] {
        project.write(
            format!("own/copies pass/{copy}/VMTranslator.py"),
            TRANSLATOR,
        );
        project.write(format!("own/copies pass/{copy}/{test}/{test}.tst"), "");
    }
    for inputs in ["'**/*.py', 'templates/*.{asm,vm}'", "'**/*'"] {
        let table =
            format!("inputs = [{inputs}]\nrun = ['python3', 'VMTranslator.py', '{{source}}']");
        set_frontends(&project, &[("python", &table)]);
        expect_as_named(&grade(&project, &["own"]).0, 4);
    }
}

#[test]
fn a_frontend_matches_only_hand_ins_with_the_file_that_it_names() {
    let Some(project) = with_frontends() else {
        return;
    };
    let plain = "inputs = ['**/*.py']\nrun = ['python3', 'VMTranslator.py', '{source}']";
    let spaced = "inputs = ['**/*.py']\nrun = ['python3', 'VM Translator.py', '{source}']";
    let script = "inputs = ['**/*']\nrun = ['./my translator', '{source}']";
    set_frontends(
        &project,
        &[("plain", plain), ("spaced", spaced), ("shell", script)],
    );
    project.write("class/b pass/src/VM Translator.py", TRANSLATOR);
    project.write(
        "class/c pass/my translator",
        format!("#!/bin/sh\nprintf {SUM:?} >Add.asm\n"),
    );
    expect_as_named(&grade(&project, &["class"]).0, 3);
}

#[test]
fn an_assembler_is_graded_on_the_suites_plain_programs() {
    let Some(project) = with_frontends() else {
        return;
    };
    let table = "[frontend.assembler]\nfrom = 'asm'\nto = 'hack'\ninputs = ['*.py']\nrun = ['python3', 'Assembler.py']\noutput = 'stdout'";
    std::fs::remove_dir_all(project.path("suite")).unwrap();
    project
        .write("suite/hackbuild.toml", table)
        .write("suite/06/One.asm", "@1\n");
    project
        .write("six/a pass/Assembler.py", "print('0' * 15 + '1')")
        .write("six/b fail/Assembler.py", "print('0' * 16)");
    expect_as_named(&grade(&project, &["six"]).0, 2);
}

#[test]
fn without_a_sandbox_no_students_tool_runs_unless_that_is_asked_for() {
    let Some(project) = with_frontends() else {
        return;
    };
    let run = |arguments: &[&str]| Run::of(without_sandbox(&project, arguments));
    run(&["grade", "suite", "class"])
        .expect_status(2)
        .expect_text("there is no sandbox here");
    run(&["grade", "suite", "class", "--no-sandbox"])
        .expect_status(0)
        .expect_text("1 of 1 passed");
}
