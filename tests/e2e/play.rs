//! Tests of the server of `hackbuild play`. `editors/tests/play.mjs` tests the page in a browser.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::cases::MULT;
use crate::causes::scripted;
use crate::support::{Live, Project, eventually};

fn post(host: &str, path: &str, headers: &str, body: &str) -> String {
    let mut stream = TcpStream::connect(host).unwrap();
    let mut answer = String::new();
    let request = format!(
        "POST {path} HTTP/1.1\r\n{headers}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
    stream
        .write_all(request.as_bytes())
        .and_then(|()| stream.read_to_string(&mut answer))
        .unwrap();
    answer
}

/// A running `hackbuild play`, to which a test sends what a page would.
pub struct Page {
    host: String,
    _player: Live,
}

impl Page {
    pub fn open(project: &Project, target: &str) -> Self {
        let mut player = project.start(&["play", target]);
        let listening = player.until(|event| event["event"] == "listening");
        let url = listening["url"].as_str().unwrap();
        Self {
            host: url
                .strip_prefix("http://")
                .unwrap()
                .trim_end_matches('/')
                .into(),
            _player: player,
        }
    }

    fn frame(&self, request: Value) -> Value {
        let answer = post(
            &self.host,
            "/frame",
            &format!("Host: {}", self.host),
            &request.to_string(),
        );
        answer.split_once("\r\n\r\n").unwrap().1.parse().unwrap()
    }

    /// Returns the run after `action`.
    pub fn act(&self, action: Value) -> Value {
        self.frame(json!({"action": action}))["run"].take()
    }

    /// Asks for frames until `is_wanted` accepts a frame, and returns that frame's run.
    #[track_caller]
    pub fn until(&self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        eventually("the page shows it", || is_wanted(&self.frame(json!({}))));
        self.frame(json!({}))["run"].take()
    }

    #[track_caller]
    pub fn until_stopped(&self) -> Value {
        self.until(|frame| frame["run"].is_object() && frame["run"]["state"] != "running")
    }
}

pub fn cell(cells: &Value, name: &str) -> i64 {
    let mut cells = cells.as_array().unwrap().iter();
    cells.find(|cell| cell["name"] == name).unwrap()["value"]
        .as_i64()
        .unwrap()
}

fn set(name: &str, value: i64) -> Value {
    json!({"set": {"name": name, "value": value}})
}

#[test]
fn an_edit_is_recorded_at_its_step_and_inputs_outlast_a_restart_and_a_save() {
    let project = Project::cold();
    let page = Page::open(project.write("Mult.asm", MULT), "Mult.asm");
    page.until_stopped();
    page.act(set("RAM[0]", 6));
    page.act(set("RAM[1]", 7));
    page.act(json!("run"));
    assert_eq!(cell(&page.until_stopped()["memory"], "R2"), 42);

    page.act(json!("reset"));
    assert_eq!(page.act(json!("step"))["written"], Value::Null);
    assert_eq!(page.act(json!("step"))["written"], 2);
    page.act(set("RAM[0]", 100));
    page.act(set("D", -1));
    assert_eq!(cell(&page.act(json!("stepBack"))["memory"], "R0"), 6);
    assert_eq!(cell(&page.act(json!("step"))["registers"], "D"), -1);
    assert!(page.frame(json!({"action": set("D", 65_536)}))["refusal"].is_string());
    page.act(json!("run"));
    assert_eq!(cell(&page.until_stopped()["memory"], "R2"), 700);

    page.act(json!({"breakpoint": {"file": 0, "line": 12}}));
    project.write("Mult.asm", MULT.replace("M=0", "M=1"));
    let run = page.until(|frame| frame["run"]["state"] == "atBreakpoint");
    assert_eq!(
        [cell(&run["memory"], "R0"), cell(&run["memory"], "R2")],
        [6, 1]
    );
}

#[test]
fn a_test_starts_at_its_failure_and_an_interactive_script_stands_for_its_program() {
    let project = scripted(&MULT.replace("M=D+M", "M=D"));
    project
        .write(
            "Mult.cases",
            ".case \"a\" R0 = 1, R1 = 1 => R2 == 1\n.case \"b\" R0 = 4, R1 = 2 => R2 == 8\n",
        )
        .write("x/Mult.asm", MULT)
        .write("x/Mult.tst", "load Mult.asm; repeat { ticktock; }");
    for (target, found) in [("Mult.tst", 3), ("Mult.cases", 4), ("Mult.cases#b", 4)] {
        let run = Page::open(&project, target).until_stopped();
        assert_eq!(cell(&run["memory"], "R2"), found);
        assert!(
            run["failure"]
                .as_str()
                .unwrap()
                .contains(&format!("is {found}")),
            "{run}"
        );
    }
    let run = Page::open(&project, "x/Mult.tst").until_stopped();
    assert_eq!(run["listing"]["title"], "x/Mult.asm");
}

#[test]
fn warnings_and_an_illegal_instruction_are_shown() {
    let project = Project::cold();
    project
        .write("Typo.asm", "(LOOP)\n@LOPO\n0;JMP\n")
        .write("Bad.hack", "0000000000000001\n1000000000000000\n");
    let run = Page::open(&project, "Typo.asm").until_stopped();
    assert!(
        run["listing"]["report"]
            .as_str()
            .unwrap()
            .contains("Typo.asm:2:2: warning"),
        "{run}"
    );
    let run = Page::open(&project, "Bad.hack").until_stopped();
    assert_eq!(
        run["failure"],
        "illegal instruction 0x8000 at ROM address 1"
    );
}

#[test]
fn a_frontends_output_is_played_and_a_save_replaces_a_build_that_hangs() {
    let project = Project::cold();
    let frontend = "[frontend.vm]\nfrom = 'vm'\nto = 'asm'\ninputs = ['t.sh']\noutput = 'stdout'\nrun = ['sh', 't.sh']\n";
    project
        .write("hackbuild.toml", frontend)
        .write("Game/Main.vm", "")
        .write("t.sh", "echo MOV SCREEN, KBD; echo GOTO 0");
    let page = Page::open(&project, "Game");
    let run = page.until(|frame| frame["run"].is_object());
    assert_eq!(run["listing"]["files"][0]["name"], "Game.asm (generated)");
    page.frame(json!({"key": 65}));
    page.until(|frame| frame["run"]["screen"][0] == 65);
    assert!(post(&page.host, "/frame", "Host: other.example", "{}").starts_with("HTTP/1.1 403"));

    project.write("t.sh", "while :; do :; done");
    page.until(|frame| frame["isBuilding"] == true && frame["run"]["state"] == "running");
    project.write("t.sh", "echo 'D=D*A'");
    page.until(|frame| {
        frame["error"].as_str().is_some_and(|error| {
            assert!(
                error.starts_with("(generated) Game.asm:1:3: error") && !error.contains(".build"),
                "{error}"
            );
            true
        })
    });
    project.write("t.sh", "echo SET SCREEN, 7; echo HALT");
    page.until(|frame| frame["run"]["screen"][0] == 7 && frame["error"].is_null());
}

#[test]
fn the_program_is_reloaded_when_a_tool_outside_the_project_changes() {
    let project = Project::cold();
    project
        .write("../tools/code", "SET SCREEN, 1\nHALT\n")
        .write("Game/Main.vm", "");
    let tool = project.script("tools/translate", "cat \"${0%/*}/code\"");
    project.write(
        "hackbuild.toml",
        format!("[frontend.vm]\nfrom = 'vm'\nto = 'asm'\noutput = 'stdout'\nrun = [{tool:?}]"),
    );
    let page = Page::open(&project, "Game");
    page.until(|frame| frame["run"]["screen"][0] == 1);
    project.write("../tools/code", "SET SCREEN, 7\nHALT\n");
    page.until(|frame| frame["run"]["screen"][0] == 7);
}

#[test]
fn the_default_profile_is_one_that_the_program_runs_on() {
    let project = Project::cold();
    project.write("Wide.asm", ".profile hack32\n@100000\nHALT\n");
    let run = Page::open(&project, "Wide.asm").until_stopped();
    assert_eq!(cell(&run["registers"], "A"), 100_000);
}
