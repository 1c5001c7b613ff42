//! Files that a tool is not given, and results that it puts in the wrong place.

use super::*;
use crate::support::rig::not_run;

const SUM: &str = "@15\nD=A\n@256\nM=D\n";
const ZERO: &str = "@0\nD=A\n@256\nM=D\n";

fn notes(report: &Report) -> Vec<&str> {
    report
        .of("note")
        .iter()
        .map(|note| note["message"].as_str().unwrap())
        .collect()
}

fn build_by_hand(project: &Project, program: &str, arguments: &[&str]) {
    assert!(
        project
            .command_of(program)
            .args(arguments)
            .status()
            .unwrap()
            .success()
    );
}

#[test]
fn files_beside_the_tool_that_it_is_not_given_are_named_once() {
    let project = with_translator();
    project.edit(
        TRANSLATOR,
        "import sys\n",
        "import sys\nOPTIONAL = ['.options', 'plugins/extra']\n",
    );
    for name in [
        "settings.json",
        ".options",
        "plugins/extra",
        "README.md",
        ".gitignore",
        "notes/todo",
    ] {
        project.write(format!("tool/{name}"), "");
    }
    let expected = "[frontend.vm] runs without these files beside it, which its `inputs` do not list: \
                    tool/.options, tool/plugins/, tool/settings.json";
    // The second run is answered from the cache.
    for _ in 0..2 {
        assert_eq!(notes(&test(&project).expect_status(0)), [expected]);
    }
    project.edit(
        "hackbuild.toml",
        "'tool/**/*.py'",
        "'tool', 'tool/.options'",
    );
    assert!(notes(&test(&project).expect_status(0)).is_empty());
}

#[test]
fn a_result_beside_the_source_folder_gets_a_warning() {
    let project = course();
    project.write("08/Call/Call.cmp", "| RAM[261] |\n|       15 |\n");
    let code = "@15\nD=A\n@261\nM=D\n";
    use_shell(&project, &format!("printf {code:?} >\"$1.asm\""));
    let warning = "warning: [frontend.vm] wrote Call.asm beside the folder Call, and not in it";
    project
        .run(&["test", "08"])
        .expect_status(0)
        .expect_text(warning)
        .expect_text("look for Call/Call.asm");
    project
        .run(&["test", "08", "--deny-warnings"])
        .expect_status(1)
        .expect_text("not in it (--deny-warnings)");
    use_shell(&project, &format!("printf {code:?} >\"$1/$1.asm\""));
    project
        .run(&["test", "08", "--deny-warnings"])
        .expect_status(0);
}

#[test]
fn a_compiler_that_writes_beside_the_source_folder_gets_a_warning() {
    let project = with_translator();
    let compiler = "[frontend.jack]\nfrom = 'jack'\nto = 'vm'\nrun = ['cp', '{source}/Main.jack', 'Main.vm']\n";
    project.write("hackbuild.toml", project.read("hackbuild.toml") + compiler);
    project.write("08/Call/Main.jack", project.read("08/Call/Main.vm"));
    project
        .run(&["test", "08"])
        .expect_status(0)
        .expect_text("[frontend.jack] wrote Main.vm beside the folder Call");
}

#[test]
fn an_old_object_file_or_executable_is_never_tested_in_place_of_the_source() {
    let project = course();
    let source =
        |code: &str| format!("#include <stdio.h>\nint main() {{ fputs({code:?}, stdout); }}\n");
    project
        .write("c/Makefile", "tool: main.o\n\tcc -o tool main.o\n")
        .write("c/main.c", source(SUM));
    build_by_hand(&project, "make", &["-s", "-C", "c"]);
    project.write("c/main.c", source(ZERO));

    configure(
        &project,
        "inputs = ['c']\nbuild = ['make', '-C', 'c']\nrun = ['c/tool']\noutput = 'stdout'",
    );
    assert_eq!(project.json(&["test", "07"]).verdicts(), [(ADD, "fail")]);
    // Neither of these builds the executable.
    for build in ["", "build = ['cc', '-c', 'c/main.c']\n"] {
        configure(
            &project,
            &format!("inputs = ['c']\n{build}run = ['c/tool']\noutput = 'stdout'"),
        );
        assert!(
            message(&project.json(&["test", "07"]), ADD).contains("may be older than its source")
        );
    }
    configure(
        &project,
        "inputs = ['c/tool']\nrun = ['c/tool']\noutput = 'stdout'",
    );
    project.json(&["test", "07"]).expect_status(0);
}

#[test]
fn make_remakes_a_generated_file_that_is_among_the_inputs() {
    let project = course();
    project.write("m/Makefile", "made.txt: code.txt\n\tcp code.txt made.txt\n");
    project.write("m/code.txt", ZERO).write("m/made.txt", SUM);
    configure(
        &project,
        "inputs = ['m']\nbuild = ['make', '-C', 'm']\nrun = ['cat', 'm/made.txt']\noutput = 'stdout'",
    );
    assert_eq!(project.json(&["test", "07"]).verdicts(), [(ADD, "fail")]);
}

#[test]
#[ignore = "slow"]
fn an_old_class_file_is_never_tested_in_place_of_the_source() {
    if which::which("javac").is_err() {
        return not_run("there is no javac");
    }
    let project = course();
    let helper =
        |code: &str| format!("class Code {{ static String text() {{ return {code:?}; }} }}");
    let main =
        "class Main { public static void main(String[] a) { System.out.print(Code.text()); } }";
    project
        .write("j/Main.java", main)
        .write("j/Code.java", helper(SUM));
    build_by_hand(&project, "javac", &["j/Code.java"]);
    project.write("j/Code.java", helper(ZERO));
    std::fs::create_dir(project.path("j/out")).unwrap();
    std::fs::rename(
        project.path("j/Code.class"),
        project.path("j/out/Code.class"),
    )
    .unwrap();
    let build = "build = ['javac', '-cp', 'j', '-d', 'new', 'j/Main.java']";
    configure(
        &project,
        &format!(
            "inputs = ['j']\n{build}\nrun = ['java', '-cp', 'j/out:new', 'Main']\noutput = 'stdout'"
        ),
    );
    assert_eq!(project.json(&["test", "07"]).verdicts(), [(ADD, "fail")]);
}
