//! Tests of the server of `hackbuild play`. `editors/tests/pages.mjs` tests the page in a browser.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::Value;

use crate::support::{Project, eventually};

pub fn post(host: &str, path: &str, headers: &str, body: &str) -> String {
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

#[test]
fn a_frontends_output_is_played_and_reloaded_and_other_sites_are_refused() {
    let project = Project::cold();
    let frontend = "[frontend.vm]\nfrom = 'vm'\nto = 'asm'\ninputs = ['made']\noutput = 'stdout'\nrun = ['cat', 'made']\n";
    project
        .write("hackbuild.toml", frontend)
        .write("Game/Main.vm", "")
        .write("made", "MOV SCREEN, KBD\nGOTO 0\n");
    let mut player = project.start(&["play", "Game"]);
    let url = player.until(|event| event["event"] == "listening")["url"]
        .as_str()
        .unwrap()
        .to_owned();
    let host = url.strip_prefix("http://").unwrap().trim_end_matches('/');
    assert!(host.starts_with("127.0.0.1:"));
    let own = format!("Host: {host}\r\nOrigin: http://{host}");
    let frame = |request: &str| {
        post(host, "/frame", &own, request)
            .split_once("\r\n\r\n")
            .unwrap()
            .1
            .parse::<Value>()
            .unwrap()
    };

    assert_eq!(frame(r#"{"key": 65, "steps": 4}"#)["screen"][0], 65);
    let back = frame(r#"{"steps": -1}"#);
    assert_eq!(
        [&back["screen"][0], &back["step"], &back["line"]],
        [0, 3, 1]
    );
    for foreign in [
        "Host: other.example".into(),
        format!("Host: {host}\r\nOrigin: http://other.example"),
        "A: b".into(),
    ] {
        assert!(post(host, "/frame", &foreign, "{}").starts_with("HTTP/1.1 403"));
    }

    project.write("made", "D=D*A\n");
    post(host, "/change", &own, "1");
    assert!(
        frame("{}")["error"]
            .as_str()
            .unwrap()
            .contains("cannot multiply")
    );
    project.write("made", "SET SCREEN, 7\nHALT\n");
    post(host, "/change", &own, "2");
    let last = frame(r#"{"steps": 100}"#);
    assert_eq!(
        (&last["screen"][0], &last["ended"], &last["error"]),
        (&7.into(), &true.into(), &Value::Null)
    );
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
    let mut player = project.start(&["play", "Game"]);
    let url = player.until(|event| event["event"] == "listening")["url"]
        .as_str()
        .unwrap()
        .to_owned();
    let host = url.strip_prefix("http://").unwrap().trim_end_matches('/');
    let own = format!("Host: {host}\r\nOrigin: http://{host}");
    project.write("../tools/code", "SET SCREEN, 7\nHALT\n");
    eventually("the new program is loaded", || {
        post(host, "/frame", &own, r#"{"steps": 9}"#).contains(r#""screen":[7,"#)
    });
}

#[test]
fn the_default_profile_is_one_that_the_program_runs_on() {
    let project = Project::cold();
    let mut player = project
        .write("Wide.asm", ".profile hack32\n@100000\nHALT\n")
        .start(&["play", "Wide.asm"]);
    let url = player.until(|event| event["event"] == "listening")["url"]
        .as_str()
        .unwrap()
        .to_owned();
    let host = url.strip_prefix("http://").unwrap().trim_end_matches('/');
    let answer = post(
        host,
        "/frame",
        &format!("Host: {host}\r\nOrigin: http://{host}"),
        r#"{"steps": 1}"#,
    );
    assert!(answer.contains(r#""a":100000"#), "{answer}");
}
