//! `init --frontend` finds a tool in each language and with each build system, and the table that it
//! writes works.

use super::*;

/// Each tool writes this text for any `X.vm`. It has what detection looks for in a translation of
/// its trial program, and it passes `Add.tst`.
pub(super) const CODE: &str = r#""@12345\n@23456\n@15\nD=A\n@256\nM=D\n""#;

const C: &str = r#"#include <stdio.h>
#include <string.h>
#include "code.h"
int main(int n, char **v) {
    char path[999];
    strcpy(strstr(strcpy(path, v[1]), ".vm") ? strstr(path, ".vm") : path, ".asm");
    FILE *file = fopen(path, "w");
    fputs(code(), file);
    return fclose(file);
}"#;
const C_HEADER: &str = "const char *code(void);";
const C_PART: &str = "const char *code(void) { return CODE; }";
const GO: &str = r#"package main
import ("os"; "strings")
func main() { os.WriteFile(strings.Replace(os.Args[1], ".vm", ".asm", 1), []byte(CODE), 0o644) }"#;
pub(super) const RUST: &str = r#"fn main() {
    let source = std::env::args().nth(1).unwrap();
    std::fs::write(source.replace(".vm", ".asm"), CODE).unwrap()
}"#;
pub(super) const JAVA: &str = r#"package org.demo;
import java.nio.file.*;
public class Main {
    public static void main(String[] a) throws Exception {
        Files.write(Paths.get(a[0].replace(".vm", ".asm")), Code.TEXT.getBytes());
    }
}"#;
const JAVA_PART: &str = "package org.demo;\nclass Code { static String TEXT = CODE; }";
pub(super) const MANIFEST: &str = "[package]\nname = 'tool'\nversion = '0.1.0'\nedition = '2021'";

pub(super) fn write_tool(project: &Project, files: &[(&str, &str)]) {
    for (name, text) in files {
        project.write(name, text.replace("CODE", CODE) + "\n");
    }
}

/// Sets the tool up and sees it pass. Then breaks the first file, where the error must point.
#[track_caller]
fn try_tool(programs: &[&str], files: &[(&str, &str)], expected_in_table: &str) {
    if !has_programs(programs) {
        return;
    }
    let project = course();
    std::fs::remove_file(project.path("hackbuild.toml")).unwrap();
    write_tool(&project, files);
    let table = init(&project);
    assert!(table.contains(expected_in_table), "{table}");
    project
        .json(&["test", "07", "--timeout", "300"])
        .expect_status(0);
    assert_eq!(project.json(&["test", "07"]).count("processes"), 0);

    let main = files[0].0;
    let text = project.read(main);
    let report = project
        .write(main, format!("{text})\n"))
        .json(&["test", "--timeout", "300"])
        .expect_status(1);
    let place = format!("{main}:{}:", text.lines().count() + 1);
    assert!(
        message(&report, ADD).starts_with(&place),
        "{}",
        report.stdout
    );
    let nodes = report.of("node");
    let builds = nodes
        .iter()
        .filter(|node| node["stage"] == "frontend-build");
    assert!(builds.count() <= 1);
}

#[test]
fn python() {
    let files = [("08/VMTranslator.py", include_str!("VMTranslator.py"))];
    try_tool(&["python3"], &files, "\"VMTranslator.py\"");
}

#[test]
fn python_as_a_package() {
    let main = format!("from . import names\n{}", include_str!("VMTranslator.py"));
    let files = [
        ("code/translator/main.py", main.as_str()),
        ("code/translator/names.py", ""),
    ];
    try_tool(&["python3"], &files, "\"-m\", \"translator.main\"");
}

#[test]
#[ignore = "slow"]
fn javascript() {
    let text = "require('fs').writeFileSync(process.argv[2].replace('.vm', '.asm'), CODE);";
    try_tool(&["node"], &[("my tool/index.js", text)], "\"node\"");
}

#[test]
#[ignore = "slow"]
fn java_in_the_folders_of_its_package() {
    let files = [
        ("vm/src/org/demo/Main.java", JAVA),
        ("vm/src/org/demo/Code.java", JAVA_PART),
    ];
    try_tool(&["javac"], &files, "workdir = \"vm/src\"");
}

#[test]
#[ignore = "slow"]
fn java_with_package_lines_in_a_flat_folder() {
    let files = [("08/Main.java", JAVA), ("08/Code.java", JAVA_PART)];
    try_tool(&["javac"], &files, "\"org.demo.Main\"");
}

#[test]
#[ignore = "slow"]
fn java_in_the_layout_of_gradle_is_compiled_with_javac() {
    let files = [
        ("vm/src/main/java/org/demo/Main.java", JAVA),
        ("vm/src/main/java/org/demo/Code.java", JAVA_PART),
        ("vm/src/test/java/MainTest.java", "import org.junit.Test;"),
        ("vm/build.gradle", "plugins { id 'java' }"),
    ];
    try_tool(&["javac"], &files, "\"src/main/java\"");
}

#[test]
fn c() {
    let files = [
        ("vm/main.c", C),
        ("vm/code.h", C_HEADER),
        ("vm/code.c", C_PART),
    ];
    try_tool(&["cc"], &files, "\"{files:**/*.c}\"");
}

#[test]
fn cpp_with_its_headers_in_another_folder() {
    let files = [
        ("vm/src/main.cpp", C),
        ("vm/include/code.h", C_HEADER),
        ("vm/src/code.cpp", C_PART),
    ];
    try_tool(&["c++"], &files, "-idirafter./include/");
}

/// Tries a tool in C whose build file lies above `src/` and `include/`.
#[track_caller]
fn try_build_file(program: &str, build_file: (&str, &str), expected_in_table: &str) {
    let files = [
        ("vm/src/main.c", C),
        ("vm/include/code.h", C_HEADER),
        ("vm/src/code.c", C_PART),
        build_file,
    ];
    try_tool(&[program], &files, expected_in_table);
}

#[test]
fn make_with_the_makefile_above_the_source() {
    let rules = "NAME = VMtranslator\nCPPFLAGS = -Iinclude\nall: $(NAME)\n\
                 $(NAME): src/main.o src/code.o\n\t$(CC) -o $@ $^";
    try_build_file("make", ("vm/Makefile", rules), "\"./VMtranslator\"");
}

#[test]
fn make_whose_first_rule_makes_no_program_and_needs_an_empty_folder() {
    let rules = "out/code.o: src/code.c\n\tcc -c -o $@ $<\n\
                 main: out/code.o src/main.c\n\tcc -Iinclude -o $@ $^";
    try_build_file("make", ("vm/Makefile", rules), "\"main\", \"out\"");
}

#[test]
fn make_with_a_rule_that_needs_bash() {
    let rules = "tool:\n\tcc -Iinclude -o tool src/{main,code}.c";
    try_build_file("make", ("vm/Makefile", rules), "\"./tool\"");
}

#[test]
#[ignore = "slow"]
fn cmake() {
    let lists = "cmake_minimum_required(VERSION 3.10)\nproject(vm C)\n\
                 include_directories(include)\nadd_executable(vmt src/main.c src/code.c)";
    try_build_file("cmake", ("vm/CMakeLists.txt", lists), "\"./built/vmt\"");
}

#[test]
#[ignore = "slow"]
fn c_sharp() {
    let main = r#"class Program {
    static void Main(string[] args) {
        System.IO.File.WriteAllText(args[0].Replace(".vm", ".asm"), Code.Text);
    }
}"#;
    let files = [
        ("VMTranslator/Program.cs", main),
        (
            "VMTranslator/Code.cs",
            "class Code { public const string Text = CODE; }",
        ),
        ("VMTranslator/obj/Generated.cs", "class Code {}"),
    ];
    try_tool(&["mcs", "mono"], &files, "\"{files:");
}

#[test]
#[ignore = "slow"]
fn go_without_a_module() {
    try_tool(&["go"], &[("vm/main.go", GO)], "\"{files:*.go}\"");
}

#[test]
#[ignore = "slow"]
fn go_with_its_main_package_below_the_module() {
    let files = [
        ("cmd/translator/main.go", GO),
        ("go.mod", "module hack\ngo 1.16"),
    ];
    try_tool(&["go"], &files, "\"./cmd/translator/\"");
}

#[test]
#[ignore = "slow"]
fn rust_without_cargo() {
    try_tool(&["rustc"], &[("vm/main.rs", RUST)], "\"rustc\"");
}

#[test]
#[ignore = "slow"]
fn cargo_among_other_packages() {
    let files = [
        ("vm/src/main.rs", RUST),
        ("vm/Cargo.toml", MANIFEST),
        ("compiler/src/main.rs", "fn main() {}"),
        ("compiler/Cargo.toml", MANIFEST),
    ];
    try_tool(&["cargo"], &files, "\"./target/debug/tool\"");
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
    project.write(
        "06/main.py",
        "import sys\nprint(format(int(open(sys.argv[1]).read().split('@')[1].split()[0]), '016b'))\n",
    );
    project
        .run(&["init", "--frontend"])
        .expect_status(0)
        .expect_text("[frontend.assembler]")
        .expect_text("output = \"stdout\"");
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
