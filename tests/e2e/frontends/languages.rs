//! `init --frontend` finds a tool in each language, and what it writes works.

use super::*;
use crate::support::rig::not_run;

/// Each tool writes this to `Add.asm`, whatever its source says.
const CODE: &str = r#""@15\nD=A\n@256\nM=D\n""#;

const C: &str = "#include <stdio.h>\n#include \"code.h\"\n\
                 int main(int n, char **v) { FILE *f = fopen(\"Add.asm\", \"w\"); fputs(code(), f); return fclose(f); } // .vm";
const C_PARTS: [(&str, &str); 2] = [
    ("vm/code.h", "const char *code(void);"),
    ("vm/code.c", "const char *code(void) { return CODE; }"),
];
const GO: &str = "package main\nimport \"os\"\nfunc main() { os.WriteFile(\"Add.asm\", []byte(CODE), 0o644) } // .vm";
const RUST: &str = "fn main() { std::fs::write(\"Add.asm\", CODE).unwrap() } // .vm";

/// Sets the tool up and sees it pass. Then breaks the first file, where the error must point.
fn try_tool(program: &str, files: &[(&str, &str)], expected_build: &str) {
    if which::which(program).is_err() {
        return not_run(&format!("there is no {program}"));
    }
    let project = course();
    std::fs::remove_file(project.path("hackbuild.toml")).unwrap();
    files
        .iter()
        .for_each(|(name, text)| _ = project.write(name, text.replace("CODE", CODE) + "\n"));
    project
        .run(&["init", "--frontend"])
        .expect_status(0)
        .expect_text(expected_build);
    project
        .json(&["test", "07", "--timeout", "300"])
        .expect_status(0);
    assert_eq!(project.json(&["test", "07"]).count("processes"), 0);

    let (main, text) = (files[0].0, project.read(files[0].0));
    let report = project
        .write(main, format!("{text})\n"))
        .json(&["test", "--timeout", "300"])
        .expect_status(1);
    assert!(
        message(&report, ADD).starts_with(&format!("{main}:{}:", text.lines().count() + 1)),
        "{}",
        report.stdout
    );
    assert!(
        report
            .of("node")
            .iter()
            .filter(|node| node["stage"] == "frontend-build")
            .count()
            <= 1
    );
}

#[test]
fn python() {
    let older = ("07/VMTranslator.py", "import sys; sys.exit(sys.argv)");
    let copies = ["08/VMTranslator_old.py", "08/v1/VMTranslator.py"].map(|path| (path, older.1));
    let files = [
        ("08/VMTranslator.py", include_str!("VMTranslator.py")),
        older,
        copies[0],
        copies[1],
    ];
    try_tool("python3", &files, "passed over 07/");
}

#[test]
fn javascript() {
    let text = "require('fs').writeFileSync(process.argv[2].replace('.vm', '.asm'), CODE);";
    try_tool("node", &[("my tool/index.js", text)], "\"node\"");
}

#[test]
fn java() {
    let main = "package vm;\npublic class Main { public static void main(String[] a) throws Exception {\n\
                java.nio.file.Files.writeString(java.nio.file.Path.of(a[0].replace(\".vm\", \".asm\")), Code.TEXT); } }";
    let code = "package vm;\nclass Code { static String TEXT = CODE; }";
    try_tool(
        "javac",
        &[("src/vm/Main.java", main), ("src/vm/Code.java", code)],
        "\"vm.Main\"",
    );
}

#[test]
fn c() {
    try_tool(
        "cc",
        &[("vm/main.c", C), C_PARTS[0], C_PARTS[1]],
        "\"vm/code.c\"",
    );
}

#[test]
fn c_behind_make() {
    let makefile = (
        "vm/Makefile",
        "NAME = VMtranslator\nall: $(NAME)\n$(NAME): main.o code.o\n\t$(CC) -o $@ $^",
    );
    try_tool(
        "make",
        &[("vm/main.c", C), C_PARTS[0], C_PARTS[1], makefile],
        "\"./vm/VMtranslator\"",
    );
}

#[test]
fn cpp() {
    try_tool(
        "c++",
        &[
            ("vm/main.cpp", C),
            C_PARTS[0],
            ("vm/code.cpp", C_PARTS[1].1),
        ],
        "\"c++\"",
    );
}

#[test]
fn go() {
    try_tool("go", &[("vm/main.go", GO)], "\"go\"");
    try_tool(
        "go",
        &[("vm/main.go", GO), ("vm/go.mod", "module vm\ngo 1.16")],
        "go build",
    );
}

#[test]
fn rust() {
    try_tool("rustc", &[("vm/main.rs", RUST)], "\"rustc\"");
    let manifest = (
        "vm/Cargo.toml",
        "[package]\nname = 'tool'\nversion = '0.1.0'\nedition = '2021'",
    );
    try_tool(
        "cargo",
        &[("vm/src/main.rs", RUST), manifest],
        "built/bin/tool",
    );
}

#[test]
fn a_tool_may_print_its_result_or_be_told_where_it_goes() {
    let project = course();
    configure(
        &project,
        &format!("run = ['printf', {CODE}]\noutput = 'stdout'"),
    );
    project.json(&["test", "07"]).expect_status(0);
    configure(
        &project,
        &format!("run = ['sh', '-c', 'printf \"$0\" >\"$1\"', {CODE}, '{{output}}']"),
    );
    project.json(&["test", "07"]).expect_status(0);
}

#[test]
fn init_adds_to_the_configuration_once_and_says_when_it_finds_nothing() {
    let project = course();
    project
        .run(&["init", "--frontend"])
        .expect_status(2)
        .expect_text("found no VM translator");
    project
        .write("hackbuild.toml", "# mine")
        .write(TRANSLATOR, include_str!("VMTranslator.py"));
    project.write("06/main.py", "import sys\nopen(sys.argv[1] + '.hack')\n");
    project
        .run(&["init", "--frontend"])
        .expect_status(0)
        .expect_text("[frontend.assembler]");
    let config = project.read("hackbuild.toml");
    project
        .run(&["init", "--frontend"])
        .expect_status(0)
        .expect_text("kept");
    assert!(
        config.starts_with("# mine\n")
            && project.read("hackbuild.toml") == config
            && !project.path("programs").exists()
    );
}
