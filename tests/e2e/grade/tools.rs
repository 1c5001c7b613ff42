//! Students' own translators and assemblers.

use super::{expect_as_named, grade, zip};
use crate::support::rig::not_run;
use crate::support::{Project, Run};

const TRANSLATOR: &str = include_str!("../frontends/VMTranslator.py");
const SUM: &str = "@15\nD=A\n@256\nM=D\n";

/// `None` if there is no sandbox, in which case grading is refused.
fn with_frontends() -> Option<Project> {
    let project = Project::cold();
    project.write("suite/07/Add/Add.vm", "push constant 7\npush constant 8\nadd\n").write("suite/07/Add/Add.asm", SUM);
    let script = "compare-to Add.cmp, set RAM[0] 256, repeat 60 { ticktock; } output-list RAM[256]%D1.6.1; output;";
    project.write("suite/07/Add/Add.tst", script).write("suite/07/Add/Add.cmp", "|RAM[256]|\n|     15 |\n");
    let python = "inputs = ['**/*.py']\nrun = ['python3', 'VMTranslator.py', '{source}']";
    let make = "inputs = ['Makefile', '*.c']\nbuild = ['make']\nrun = ['./VMtranslator', '{source}']";
    let table = |name, rest| format!("[frontend.{name}]\nfrom = 'vm'\nto = 'asm'\n{rest}\n");
    project.write("suite/hackbuild.toml", table("python", python) + &table("make", make));
    project.write("class/a pass/VMTranslator.py", TRANSLATOR);
    if project.run(&["toolchain", "show"]).stdout.contains("can read and write whatever you can") {
        project.run(&["grade", "suite", "class"]).expect_status(2).expect_text("--no-sandbox");
        not_run("this kernel has no Landlock");
        return None;
    }
    Some(project)
}

#[test]
fn each_students_own_tool_is_found_built_and_run() {
    let Some(project) = with_frontends() else { return };
    let wrong = TRANSLATOR.replace("M=D+M", "M=D|M").replace("D=A {PUSH}\"\n        if", "D=-A {PUSH}\"\n        if");
    let in_c = format!("#include <stdio.h>\nint main() {{ fputs({SUM:?}, fopen(\"Add.asm\", \"w\")); }}\n");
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
        ("throws build/tool/VMTranslator.py", "\nraise ValueError('mine')\n"),
    ];
    files.iter().for_each(|(name, text)| _ = project.write(format!("class/{name}"), text));
    project.write("class/c pass.zip", zip(&[("Makefile", makefile.as_bytes()), ("main.c", in_c.as_bytes())]));
    let (results, run) = grade(&project, &["class"]);
    expect_as_named(&results, 9);
    run.expect_text("throws build/tool/VMTranslator.py:2:1: ValueError: mine").expect_text("stale fail/(made)/Add.asm");
    assert!(!project.path("suite/.build").exists());
}

#[test]
fn a_tool_that_hangs_crashes_fills_the_disk_or_reaches_out_costs_only_its_own_mark() {
    let Some(project) = with_frontends() else { return };
    let copying = |file: &str| format!("import shutil\nshutil.copy({:?}, 'Add.asm')\n", project.path(file));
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
    expect_as_named(&grade(&project, &["class", "--timeout", "5", "-j", "4"]).0, 7);
}

#[test]
fn an_assembler_is_graded_on_the_suites_plain_programs() {
    let Some(project) = with_frontends() else { return };
    let table = "[frontend.assembler]\nfrom = 'asm'\nto = 'hack'\ninputs = ['*.py']\nrun = ['python3', 'Assembler.py']\noutput = 'stdout'";
    std::fs::remove_dir_all(project.path("suite")).unwrap();
    project.write("suite/hackbuild.toml", table).write("suite/06/One.asm", "@1\n");
    project
        .write("six/a pass/Assembler.py", "print('0' * 15 + '1')")
        .write("six/b fail/Assembler.py", "print('0' * 16)");
    expect_as_named(&grade(&project, &["six"]).0, 2);
}

#[test]
fn without_a_sandbox_no_students_tool_runs_unless_that_is_asked_for() {
    // A seccomp filter answers Landlock's first call, number 444, with ENOSYS, as an older kernel does.
    const WITHOUT_LANDLOCK: &str = "\
import ctypes, os, struct, sys
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 444), (6, 0, 0, 0x50026), (6, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b''.join(struct.pack('HBBI', *step) for step in steps))
prctl = lambda *arguments: ctypes.CDLL(None).prctl(*map(ctypes.c_ulong, arguments))
program = ctypes.create_string_buffer(struct.pack('HP', len(steps), ctypes.addressof(code)))
assert prctl(38, 1, 0, 0, 0) == 0 and prctl(22, 2, ctypes.addressof(program), 0, 0) == 0
os.execv(sys.argv[1], sys.argv[1:])";
    let Some(project) = with_frontends() else { return };
    let run = |arguments: &[&str]| {
        let mut command = project.command_of("python3");
        command.args(["-c", WITHOUT_LANDLOCK, env!("CARGO_BIN_EXE_hackbuild")]).args(arguments);
        Run::of(command)
    };
    run(&["grade", "suite", "class"]).expect_status(2).expect_text("there is no sandbox here");
    run(&["grade", "suite", "class", "--no-sandbox"]).expect_status(0).expect_text("1 of 1 passed");
}
