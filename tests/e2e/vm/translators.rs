//! The first wrong VM command, and the specification tests.

use super::{code, write_script};
use crate::support::{Project, Report};

pub(super) const PLAIN: &str = include_str!("../frontends/VMTranslator.py");
const OPTIMISING: &str = include_str!("optimising_translator.py");
const TRANSLATOR: &str = "VMTranslator.py";
const SCRIPT: &str = "hack16/08/All/All.tst";

/// Writes a program whose results depend on statics, arguments, locals, labels and returns.
pub(super) fn write_project_8(project: &Project, top: &str) {
    let sys = "function Sys.init 0, push constant 3000, pop pointer 1, \
               push constant 5, pop static 0, call Main.keep 0, pop that 0, push static 0, pop that 1, \
               push constant 9, push constant 4, call Main.minus 2, pop that 2, \
               call Main.count 0, pop that 3, goto END, label END, goto END";
    let main = "function Main.keep 0, push constant 77, pop static 0, push constant 42, return, \
                function Main.minus 0, push argument 0, push argument 1, sub, return, \
                function Main.count 2, push local 1, goto END, label END, push constant 1, add, return";
    project
        .write(format!("{top}08/All/Sys.vm"), code(sys))
        .write(format!("{top}08/All/Main.vm"), code(main));
    let commands = "load All.asm, repeat 2000 { ticktock; }";
    let cells = [(3000, 42), (3001, 5), (3002, 5), (3003, 1)];
    write_script(project, &format!("{top}08/All/All"), commands, &cells);
}

fn with_translator(translator: &str) -> Project {
    let project = Project::cold();
    write_project_8(&project, "");
    let table = "[frontend.vm]\nfrom = 'vm'\nto = 'asm'\nspec = true\ninputs = ['*.py']\n\
                 run = ['python3', 'VMTranslator.py', '{source}']\n";
    project
        .write("hackbuild.toml", table)
        .write(TRANSLATOR, translator);
    project
}

fn failed_rules(report: &Report) -> Vec<&str> {
    let verdicts = report.verdicts().into_iter();
    let failed = verdicts.filter(|(_, verdict)| *verdict != "pass");
    failed
        .filter_map(|(test, _)| test.strip_prefix("hack16/vm/spec/"))
        .collect()
}

#[test]
fn the_first_line_names_the_faulty_command_without_any_comment_in_the_assembly() {
    let project = with_translator(&PLAIN.replace("\"// \" + \" \".join(words), ", ""));
    project
        .run(&["test", "--no-spec"])
        .expect_status(0)
        .expect_text("1 passed");
    let original = project.read(TRANSLATOR);
    // With labels that are not scoped, the assembler would refuse the second END.
    let first_label_wins = (
        "f\"@{self.function}${operands[0]} 0;JMP\"",
        "f\"@Sys.init${operands[0]} 0;JMP\"",
    );
    for ((old, new), file, line, command) in [
        (("{self.file}.", "Static."), "Main", 3, "pop static 0"),
        (
            ("int(arguments) + 5", "int(arguments) + 4"),
            "Sys",
            6,
            "call Main.keep 0",
        ),
        (
            ("f\" {PUSH}\" *", "\" @SP M=M+1\" *"),
            "Main",
            11,
            "function Main.count 2",
        ),
        (first_label_wins, "Main", 13, "goto END"),
        (
            ("{keep_address} {result}", "{result} {keep_address}"),
            "Main",
            5,
            "return",
        ),
        (("M=M-D", "M=D-M"), "Main", 9, "sub"),
    ] {
        project
            .write(TRANSLATOR, &original)
            .edit(TRANSLATOR, old, new);
        let run = project.run(&["test", "--no-spec"]);
        let first_line = run.expect_status(1).stdout.lines().nth(2).unwrap();
        let start = format!("08/All/{file}.vm:{line}:1: error: `{command}`");
        assert!(first_line.starts_with(&start), "{new}:\n{}", run.stdout);
        let expected =
            serde_json::json!({"file": format!("08/All/{file}.vm"), "line": line, "text": command});
        assert_eq!(
            project.json(&["test", "--no-spec"]).verdict(SCRIPT)["vm_command"],
            expected
        );
    }
}

#[test]
#[ignore = "slow"]
fn correct_translators_pass_the_specification_in_at_most_25_runs() {
    for (translator, overflows) in [(PLAIN, true), (OPTIMISING, false)] {
        let project = with_translator(translator);
        let report = project.json(&["test", "-vv"]).expect_status(0);
        assert!(report.count("pass") > 20);
        let problems = &report.verdict("hack16/vm/spec/comparison-overflow")["problems"];
        assert_eq!(
            problems[0]["severity"] == "warning",
            overflows,
            "{problems}"
        );
        let is_start =
            |line: &&str| line.contains("command=") && line.contains("\"VMTranslator.py\" \"Spec");
        let starts = report.stderr.lines().filter(is_start).count();
        assert!((20..=25).contains(&starts), "{starts}");
        assert_eq!(project.json(&["test"]).count("processes"), 0);
    }
}

#[test]
fn an_optimising_translator_is_not_blamed_for_a_wrong_comparison_file() {
    let project = with_translator(OPTIMISING);
    let report = project
        .edit("08/All/All.cmp", " 1|", " 2|")
        .json(&["test", "--no-spec"]);
    assert_eq!(report.verdict(SCRIPT)["verdict"], "fail");
    assert!(report.verdict(SCRIPT)["vm_command"].is_null());
}

#[test]
#[ignore = "slow"]
fn a_mistake_that_the_script_misses_breaks_its_rule_and_a_random_program_is_shrunk() {
    let project = with_translator(&PLAIN.replace("D;JNE", "D;JLT").replace("M=D|M", "M=D+M"));
    let report = project.json(&["test"]).expect_status(1);
    assert_eq!(report.verdict(SCRIPT)["verdict"], "pass");
    let failed = failed_rules(&report);
    assert!(
        failed.contains(&"branching") && failed.contains(&"logic"),
        "{failed:?}"
    );
    assert!(!failed.contains(&"arithmetic"));
    let command = |rule: &str| &report.verdict(&format!("hack16/vm/spec/{rule}"))["vm_command"];
    assert!(
        command("branching")["text"]
            .as_str()
            .unwrap()
            .starts_with("if-goto")
    );

    let random = failed
        .iter()
        .find(|rule| rule.starts_with("random-expressions"))
        .unwrap();
    assert_eq!(command(random)["text"], "or");
    let shrunk = project.read(command(random)["file"].as_str().unwrap());
    assert!(shrunk.lines().count() < 50, "{shrunk}");
    project
        .run(&["test", "vm/spec/logic"])
        .expect_status(1)
        .expect_text("the rule: `and`, `or`");
}

#[test]
fn a_call_that_returns_into_the_same_code_of_another_function_is_blamed() {
    let project = with_translator(PLAIN);
    project
        .edit(
            TRANSLATOR,
            "back = self.fresh_label()",
            "back = function + self.fresh_label().split('$')[1]",
        )
        .edit(
            TRANSLATOR,
            "writer.file = file.stem",
            "writer.file, writer.labels = file.stem, 0",
        );
    let report = project
        .json(&["test", "vm/spec/return-labels"])
        .expect_status(1);
    assert_eq!(
        report.of("verdict")[0]["vm_command"]["text"],
        "call Main.twice 1"
    );
}

#[test]
fn a_correct_command_is_not_blamed_for_hiding_the_wrong_result_of_the_command_before_it() {
    let project = with_translator(PLAIN);
    let commands =
        "load One.asm, set RAM[0] 256, set RAM[4] 3000, set RAM[3000] 7, repeat 200 { ticktock; }";
    for ((old, new), middle, result, blamed) in [
        (("M=M-D", "M=D-M"), "push constant 9, sub, neg", 5, "sub"),
        (("JLT", "JLE"), "push constant 4, lt, not", -1, "lt"),
        (("JGT", "JGE"), "push constant 4, gt", 0, "gt"),
        (
            ("{POP} @{self.function}", "@SP A=M-1 D=M @{self.function}"),
            "push constant 0, if-goto L, push constant 1, add, label L",
            5,
            // This cannot be told from an optimisation, so no command is blamed.
            "",
        ),
    ] {
        project.write(TRANSLATOR, PLAIN).edit(TRANSLATOR, old, new);
        project.write(
            "07/One.vm",
            code(&format!(
                "push constant 4, {middle}, pop that 0, push constant 0"
            )),
        );
        write_script(&project, "07/One", commands, &[(3000, result)]);
        let report = project.json(&["test", "07/One.tst"]).expect_status(1);
        let command = &report.of("verdict")[0]["vm_command"];
        assert_eq!(command["text"].as_str().unwrap_or_default(), blamed);
    }
}

#[test]
#[ignore = "slow"]
fn the_rules_of_project_8_need_a_script_of_that_project_and_a_bootstrap_is_tolerated() {
    let project = with_translator(PLAIN);
    std::fs::remove_dir_all(project.path("08")).unwrap();
    project.write("07/Add.vm", code("push constant 7, push constant 8, add"));
    write_script(
        &project,
        "07/Add",
        "load Add.asm, set RAM[0] 256, repeat 60 { ticktock; }",
        &[(256, 15)],
    );
    let report = project.json(&["test"]).expect_status(0);
    let has = |rule: &str| {
        report
            .verdicts()
            .iter()
            .any(|(test, _)| test.ends_with(rule))
    };
    assert!(has("spec/segments") && !has("spec/locals"));

    let bootstrap = "    lines += f\"@256 D=A @SP M=D {writer.call('Sys.init', 0)}\".split()\n";
    project
        .edit(TRANSLATOR, &format!("    {bootstrap}"), "")
        .edit(
            TRANSLATOR,
            "    for file in files:",
            &format!("{bootstrap}    for file in files:"),
        );
    assert_eq!(failed_rules(&project.json(&["test"])), [""; 0]);
}

#[test]
fn the_first_command_is_not_blamed_for_a_preamble_that_sets_the_stack_pointer() {
    let project =
        with_translator(&PLAIN.replace("Writer(), []", "Writer(), '@256 D=A @SP M=D'.split()"));
    project.write("07/One.vm", "push constant 1\n");
    write_script(
        &project,
        "07/One",
        "load One.asm, set RAM[0] 300, repeat 20 { ticktock; }",
        &[(300, 1)],
    );
    let report = project.json(&["test", "07/One.tst"]).expect_status(1);
    assert!(report.of("verdict")[0]["vm_command"].is_null());
}

#[test]
#[ignore = "slow"]
fn an_assembler_is_held_against_ours() {
    let project = Project::cold();
    let hackbuild = env!("CARGO_BIN_EXE_hackbuild");
    let write_assembler = |filter: &str| {
        let command =
            format!("sed \"{filter}\" \"$0\" >in.asm && {hackbuild} assemble in.asm --plain -o -");
        let table = format!(
            "[frontend.own]\nfrom = 'asm'\nto = 'hack'\nspec = true\noutput = 'stdout'\n\
             run = ['sh', '-c', 'HACKBUILD_CACHE_DIR=cache; export HACKBUILD_CACHE_DIR; {command}', '{{source}}']\n\
             dependencies = ['{hackbuild}']\n"
        );
        project.write("hackbuild.toml", table);
    };
    project.write("06/Add.asm", "@2\nD=A\n");
    write_assembler("");
    assert!(project.json(&["test"]).expect_status(0).count("pass") > 5);
    write_assembler("s/JLE/JLT/");
    let report = project.json(&["test"]).expect_status(1);
    assert_eq!(report.verdict("hack16/06/Add.asm")["verdict"], "pass");
    assert!(report.count("fail") > 0);
}
