//! What the server says about tests while a round runs, and which folders it tests.

use serde_json::{Value, json};

use super::Editor;
use crate::cases::MULT;
use crate::support::{Peer, Project};

fn is_status(message: &Value) -> bool {
    message["method"] == "hackbuild/status"
}

#[test]
fn a_test_whose_translator_hangs_is_running_and_not_passed_until_the_next_save() {
    let project = Project::cold();
    let table = "[frontend.vm]\nfrom = 'vm'\nto = 'asm'\ninputs = ['t.sh']\noutput = 'stdout'\nrun = ['sh', 't.sh']\n";
    project
        .write("hackbuild.toml", table)
        .write("t.sh", "echo HALT")
        .write("x/X.vm", "")
        .write("x/X.cases", ".case => D == 0\n")
        .write("p.asm", "HALT\n")
        .write("p.cases", ".case => D == 0\n");
    let mut editor = Editor::open(&project, &["--trusted"], "utf-16");
    assert_eq!(editor.verdicts(), ["pass"; 2]);

    project.write("t.sh", "while :; do :; done");
    let changes = editor
        .server
        .until(|message| message["method"] == "hackbuild/testsChanged");
    let stale = &changes["params"]["tests"][0];
    assert_eq!(
        [&stale["id"], &stale["verdict"]],
        [&json!("hack16/x/X.cases#1"), &Value::Null]
    );
    let status = &editor.server.until(is_status)["params"];
    assert_eq!([&status["summary"]["pass"], &status["running"]], [1, 1]);

    project.write("t.sh", "echo D=1; echo HALT");
    let last = editor.server.until(|message| {
        assert!(
            !is_status(message) || message["params"]["summary"]["pass"] == 1,
            "{message}"
        );
        message["params"]["finished"] == true
    });
    assert_eq!(last["params"]["summary"]["fail"], 1);
}

#[test]
fn a_client_without_a_folder_gets_verdicts_in_every_folder_that_it_opens_a_file_in() {
    let project = Project::cold();
    let mut editor = Editor::start(&project, &[], "utf-16", None);
    for folder in ["a", "b"] {
        let program = format!("{folder}/Mult.asm");
        project.write(&program, MULT).write(
            format!("{folder}/Mult.cases"),
            ".case R0 = 2, R1 = 3 => R2 == 6\n",
        );
        editor.open_buffer(&program, &MULT.replace("M=D+M", "M=D"));
        editor.diagnostic(&program, "expected 6");
    }
    let tests = editor.server.call("hackbuild/tests", json!({}));
    assert!(tests[1]["verdict"] == "fail" && tests[0]["id"] != tests[1]["id"]);
}

#[test]
fn a_hint_about_the_project_reaches_the_user() {
    let project = crate::frontends::course();
    std::fs::remove_file(project.path("hackbuild.toml")).unwrap();
    let mut editor = Editor::open(&project, &[], "utf-16");
    let shown = editor
        .server
        .until(|message| message["method"] == "window/showMessage");
    assert!(
        shown["params"]["message"]
            .as_str()
            .unwrap()
            .contains("init --frontend"),
        "{shown}"
    );
}

#[test]
fn an_assertion_has_no_check_mark_while_it_still_runs_on_another_profile() {
    // 32767 + 1 is negative only on hack16, so the program never ends on hack32.
    let text = ".max_steps 100000000000\n@32767\nD=A+1\n@END\nD;JLT\n\
                (LOOP)\nINC R0\nGOTO LOOP\n(END)\nHALT\n.assert R0 == 0\n";
    let project = Project::cold();
    let mut server = Peer::start(project.write("p.asm", text).command(&["lsp"]));
    let root = format!("file://{}", project.root.display());
    let uri = format!("{root}/p.asm");
    server.call("initialize", json!({"rootUri": root, "capabilities": {}}));
    server.notify("initialized", json!({}));
    let document = json!({"uri": uri, "version": 1, "languageId": "", "text": text});
    server.notify("textDocument/didOpen", json!({"textDocument": document}));
    server.until(|message| message["params"]["summary"]["pass"] == 1);

    let start = json!({"line": 0, "character": 0});
    let params = json!({"textDocument": {"uri": uri}, "range": {"start": start, "end": start}});
    assert_eq!(server.call("textDocument/inlayHint", params), json!([]));
}
