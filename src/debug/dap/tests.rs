//! Tests of the messages and their framing. Debugging sessions are tested in `tests/e2e/dap.rs`.

use serde_json::{Value, json};

use super::CAPABILITIES;
use super::protocol::*;
use super::transport::{MessageWriter, read_request};
use crate::debug::stepper::{Granularity, StopReason};

fn request(command: &str, arguments: Value) -> Request {
    let message = json!({"seq": 7, "type": "request", "command": command, "arguments": arguments});
    serde_json::from_value(message).unwrap()
}

/// Writes the messages, checks their framing, and returns the JSON that a client would read.
fn written(messages: Vec<Message>) -> Vec<Value> {
    let mut output = Vec::new();
    let mut writer = MessageWriter::new(&mut output);
    for message in messages {
        writer.write(message).unwrap();
    }
    let output = String::from_utf8(output).unwrap();
    let mut values = Vec::new();
    for framed in output.split("Content-Length: ").skip(1) {
        let (length, body) = framed.split_once("\r\n\r\n").unwrap();
        assert_eq!(length, body.len().to_string());
        values.push(body.parse().unwrap());
    }
    values
}

#[test]
fn requests_are_read_one_after_another() {
    let first = r#"{"seq":1,"command":"évaluer"}"#;
    let second = r#"{"seq":2,"command":"pause"}"#;
    let input = format!(
        "Content-Length: {}\r\n\r\n{first}content-length:{}\r\nOther: 1\r\n\r\n{second}",
        first.len(),
        second.len()
    );
    let mut input = input.as_bytes();
    assert_eq!(read_request(&mut input).unwrap().command, "évaluer");
    assert_eq!(read_request(&mut input).unwrap().seq, 2);
    assert!(read_request(&mut input).is_none());
}

#[test]
fn malformed_input_is_not_a_request() {
    for input in [
        "\r\n{}",
        "Content-Length: two\r\n\r\n{}",
        "Content-Length: 1\r\n\r\n{}",
        "Content-Length: 99\r\n\r\n{\"seq\":",
    ] {
        assert!(read_request(&mut input.as_bytes()).is_none(), "{input:?}");
    }
}

#[test]
fn a_step_is_one_line_unless_the_client_asks_for_an_instruction() {
    for (arguments, expected) in [
        (Value::Null, Granularity::Line),
        (json!({"threadId": 1}), Granularity::Line),
        (json!({"granularity": "statement"}), Granularity::Line),
        (
            json!({"granularity": "instruction"}),
            Granularity::Instruction,
        ),
    ] {
        let Command::Step(_, step) = request("stepIn", arguments).parse().unwrap() else {
            panic!("`stepIn` should be a step");
        };
        assert_eq!(step.granularity(), expected);
    }
}

#[test]
fn lines_are_numbered_as_the_client_asks() {
    for (arguments, first_line) in [
        (json!({}), 1),
        (json!({"linesStartAt1": true}), 1),
        (json!({"linesStartAt1": false}), 0),
    ] {
        let command = request("initialize", arguments).parse().unwrap();
        let Command::Initialize(initialize) = command else {
            panic!("unexpected {command:?}");
        };
        assert_eq!(initialize.line_numbering().to_client(1), first_line);
        assert_eq!(initialize.line_numbering().to_internal(first_line), 1);
    }
}

#[test]
fn a_request_that_cannot_be_parsed_gets_a_failure_response() {
    for (command, arguments, explanation) in [
        ("goto", json!({}), "there is no request `goto`"),
        ("evaluate", json!({}), "missing field `expression`"),
        (
            "launch",
            json!({"set": "R0=1"}),
            "invalid arguments for `launch`",
        ),
    ] {
        let request = request(command, arguments);
        let error = request.parse().unwrap_err();
        let sent = written(vec![Message::Response(Response::new(request, Err(error)))]);
        assert_eq!(sent[0]["success"], false);
        assert_eq!(sent[0].get("body"), None);
        let message = sent[0]["message"].as_str().unwrap();
        assert!(message.contains(explanation), "{message}");
    }
}

#[test]
fn responses_and_events_share_one_sequence() {
    let response = Response::new(request("next", json!({})), Ok(ResponseBody::Empty {}));
    let stopped = Event::Stopped {
        reason: StopReason::DataBreakpoint,
        thread_id: 1,
        all_threads_stopped: true,
        description: None,
        text: None,
    };
    let sent = written(vec![
        Message::Response(response),
        Message::Event(stopped),
        Message::Event(Event::Exited { exit_code: 1 }),
        Message::Event(Event::Terminated {}),
    ]);
    let expected = [
        json!({
            "seq": 1, "type": "response", "request_seq": 7, "command": "next",
            "success": true, "body": {},
        }),
        json!({
            "seq": 2, "type": "event", "event": "stopped",
            "body": {"reason": "data breakpoint", "threadId": 1, "allThreadsStopped": true},
        }),
        json!({"seq": 3, "type": "event", "event": "exited", "body": {"exitCode": 1}}),
        json!({"seq": 4, "type": "event", "event": "terminated", "body": {}}),
    ];
    assert_eq!(sent, expected);
}

#[test]
fn response_bodies_use_the_names_of_the_specification() {
    assert_eq!(json!(CAPABILITIES)["supportsStepBack"], true);
    let refusal = ResponseBody::DataBreakpointInfo {
        data_id: None,
        description: "no".to_owned(),
        access_types: None,
        can_persist: None,
    };
    assert_eq!(json!(refusal), json!({"dataId": null, "description": "no"}));
}
