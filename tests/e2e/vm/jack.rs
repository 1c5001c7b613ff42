//! Projects 9 to 12: the library, the Jack compiler and the syntax analyzer.

use super::{
    COMPILER, LIBRARY_MATH, OWN_MATH, WRONG_MATH, code, outcome, write_project_12, write_script,
};
use crate::support::Project;

fn project_12() -> Project {
    let project = Project::cold();
    write_project_12(&project, "");
    project
}

#[test]
fn the_class_under_test_is_the_users_own_and_never_the_librarys() {
    let project = project_12();
    let test = || outcome(&project.json(&["test"]));
    assert!(test().starts_with("error") && test().contains("no Math.vm or Math.jack"));
    project.write("12/MathTest/Math.vm", code(LIBRARY_MATH) + "// mine\n");
    assert!(test().contains("not your own class"), "{}", test());

    // The source, one folder up, replaces the `.vm` file.
    project.write("12/Math.jack", "class Math { /* return */ }");
    assert!(test().contains("no finished subroutine"), "{}", test());
    project.write("12/Math.jack", code(WRONG_MATH));
    assert!(test().starts_with("fail RAM[8000] is 21"), "{}", test());
    project.write("12/Math.jack", code(OWN_MATH));
    assert_eq!(test(), "pass");

    // No other class is taken from above.
    project.write("12/Sys.jack", "this is no class; return");
    assert_eq!(test(), "pass");
}

#[test]
fn without_a_compiler_the_vm_file_runs_with_a_note() {
    let project = project_12();
    project
        .write("hackbuild.toml", "")
        .write("12/MathTest/Math.vm", code(OWN_MATH));
    assert!(outcome(&project.json(&["test"])).contains("no frontend compiles this class"));
    project
        .write("12/MathTest/Main.vm", project.read("12/MathTest/Main.jack"))
        .run(&["test"])
        .expect_status(0)
        .expect_text("init --frontend");
}

#[test]
fn the_library_can_be_named_and_an_edit_of_it_is_never_a_stale_hit() {
    let project = project_12();
    project.write("12/Math.jack", code(OWN_MATH));
    std::fs::rename(project.path("tools/OS"), project.path("os")).unwrap();
    project
        .run(&["test"])
        .expect_status(1)
        .expect_text("--library");
    project.run(&["test", "--library", "os"]).expect_status(0);
    project.write(
        "hackbuild.toml",
        format!("{COMPILER}[vm]\nlibrary = 'os'\n"),
    );
    project.run(&["test"]).expect_status(0);
    project.edit("os/Sys.vm", "call Main.main 0", "push constant 0");
    project.run(&["test"]).expect_status(1);
}

#[test]
fn output_is_set_up_only_for_a_program_that_prints_and_sys_error_shows_its_code() {
    let project = project_12();
    let main = |body: &str| {
        code(&format!(
            "function Main.main 0, push constant 3, {body}, return"
        ))
    };
    let expect_temp_7 = |value| {
        write_script(
            &project,
            "9/T",
            "load, repeat 100 { vmstep; }",
            &[(12, value)],
        );
        project.run(&["test", "9"]).expect_status(0);
    };
    project.write("9/Main.jack", main("call Math.double 1"));
    expect_temp_7(0);
    for class in ["Sys.vm", "Output.vm"] {
        project.write(
            format!("9/{class}"),
            project.read(&format!("tools/OS/{class}")),
        );
    }
    expect_temp_7(0);
    project.write("9/Main.jack", main("call Output.printInt 1"));
    expect_temp_7(77);
    project
        .write("9/Main.jack", main("call Sys.error 1"))
        .run(&["run", "9"])
        .expect_status(1)
        .expect_text("Main.vm:3:1: error: the program stopped with Sys.error(3), which means");
}

#[test]
fn a_fault_inside_the_library_warns_that_the_built_in_os_may_differ() {
    project_12()
        .write("12/Math.jack", code(OWN_MATH))
        .edit("tools/OS/Sys.vm", "pop temp 0", "pop temp 8")
        .run(&["test"])
        .expect_status(1)
        .expect_text("warning: this command is the library's, so this script may pass");
}

#[test]
fn a_translated_program_that_does_not_fit_points_to_the_vm() {
    let project = project_12();
    let translator = "[frontend.vm]\nfrom = 'vm'\nto = 'asm'\noutput = 'stdout'\n\
                      run = ['sh', '-c', 'yes D=0 | head -n 40000']\n";
    project
        .write("hackbuild.toml", format!("{COMPILER}{translator}"))
        .write(
            "9/Main.jack",
            code("function Main.main 0, push constant 0, return"),
        );
    project
        .run(&["run", "9", "--quick"])
        .expect_status(1)
        .expect_text("with `--vm`");
    project.run(&["run", "9", "--vm"]).expect_status(0);
}

/// Handles only `let` statements with a number, and mentions `appendChar` and `alloc` as a real
/// compiler does.
const TOOL: &str = r#"import pathlib, re, sys  # appendChar alloc
path = pathlib.Path(sys.argv[1])
for file in path.glob("*.jack") if path.is_dir() else [path]:
    numbers = re.findall(r"= (\d+)", file.read_text())
    WRITE
"#;
const WRITE_XML: &str = r#"tokens = "".join(f"<integerConstant> {n} </integerConstant>\n" for n in numbers)
    file.with_name(file.stem + "T.xml").write_text(f"<tokens>\n{tokens}</tokens>\n")
    file.with_suffix(".xml").write_text(f"<class>\n<letStatement>\n{tokens}</letStatement>\n</class>\n")"#;
const WRITE_VM: &str =
    r#"file.with_suffix(".vm").write_text("".join(f"push constant {n}\n" for n in numbers))"#;

pub(super) fn analyzer() -> String {
    TOOL.replace("WRITE", WRITE_XML).replace("appendChar", "")
}

pub(super) fn write_project_10(project: &Project, top: &str) {
    let tokens =
        "<integerConstant> 1 </integerConstant>\r\n<integerConstant> 2 </integerConstant>\r\n";
    project
        .write(format!("{top}10/A/Main.jack"), "let x = 1;\nlet y = 2;\n")
        .write(
            format!("{top}10/A/MainT.xml"),
            format!("<tokens>\r\n{tokens}</tokens>\r\n"),
        )
        .write(
            format!("{top}10/A/Main.xml"),
            format!("<class>\r\n  <letStatement>\r\n{tokens}  </letStatement>\r\n</class>\r\n"),
        );
}

#[test]
fn init_finds_the_analyzer_and_the_compiler_and_a_difference_names_its_place_in_the_tree() {
    let project = Project::cold();
    write_project_10(&project, "");
    project
        .write("10/JackAnalyzer.py", analyzer())
        .write("11/JackAnalyzer.py", TOOL.replace("WRITE", WRITE_VM));
    project.run(&["init", "--frontend"]).expect_status(0);
    let config: toml::Table = project.read("hackbuild.toml").parse().unwrap();
    assert_eq!(config["frontend"]["jack"]["workdir"].as_str(), Some("11"));
    assert_eq!(
        config["frontend"]["analyzer"]["workdir"].as_str(),
        Some("10")
    );
    let expected = project.read("10/A/Main.xml");
    project
        .run(&["test"])
        .expect_status(0)
        .expect_text("2 passed");

    project
        .edit("10/JackAnalyzer.py", "in numbers", "in numbers[:1]")
        .run(&["test", "10/A/Main.xml"])
        .expect_status(1)
        .expect_text("10/A/Main.jack:2:1: error: expected `<integerConstant> 2 </integerConstant>`")
        .expect_text("in class > letStatement 1");
    assert_eq!(project.read("10/A/Main.xml"), expected);

    // An analyzer may give its tree another name, so as not to overwrite the expected file.
    project.write("hackbuild.toml", "").write(
        "10/JackAnalyzer.py",
        analyzer().replace("with_suffix(\".xml", "with_suffix(\".my.xml"),
    );
    project
        .run(&["init", "--frontend"])
        .expect_status(0)
        .expect_text("{name}.my.xml");
    project
        .run(&["test"])
        .expect_status(0)
        .expect_text("2 passed");

    // An analyzer that writes nothing must not pass because the expected file is there.
    let report = project.write("10/JackAnalyzer.py", "").json(&["test"]);
    assert_eq!((report.count("pass"), report.count("error")), (0, 2));
}
#[test]
fn init_finds_a_compiler_that_was_written_after_the_courses_was_added() {
    let project = Project::cold();
    let of_course = "[frontend.jack]\nfrom = 'jack'\nto = 'vm'\nrun = ['java', 'Hack.Compiler.JackCompiler', '{folder}']\n";
    project
        .write("hackbuild.toml", of_course)
        .write(
            "11/Seven/Main.jack",
            "class Main { function void main() { return; } }",
        )
        .write("11/JackCompiler.py", TOOL.replace("WRITE", WRITE_VM));
    project
        .run(&["init", "--frontend"])
        .expect_status(0)
        .expect_text("kept    the course's Jack compiler");
    let config: toml::Table = project.read("hackbuild.toml").parse().unwrap();
    assert_eq!(
        config["frontend"]["jack11"]["for"][0].as_str(),
        Some("11/**")
    );
    project
        .run(&["init", "--frontend"])
        .expect_text("kept    the frontend from .jack to .vm files");
}

#[test]
fn a_program_of_project_11_says_when_the_courses_compiler_compiled_it() {
    let project = Project::cold();
    let of_course = COMPILER.replace("'{folder}']", "'{folder}', 'Hack.Compiler.JackCompiler']");
    let has_note = |config: &str, folder: &str| {
        let program = code("function Sys.init 0, label END, goto END");
        let run = project
            .write("hackbuild.toml", config)
            .write(format!("{folder}/Sys.jack"), program)
            .run(&["run", folder, "--vm"]);
        run.expect_status(0);
        (run.stdout + &run.stderr).contains("does not test your Jack compiler")
    };
    assert!(has_note(&of_course, "11/Seven"));
    // `play` prints its notes first, and then ends because the port is taken.
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    let run = project.run(&["play", "11/Seven", "--vm", "--port", &port]);
    assert!(run.stderr.contains("does not test your Jack compiler"));
    assert!(!has_note(&of_course, "09/Square"));
    assert!(!has_note(COMPILER, "11/Seven"));
}
