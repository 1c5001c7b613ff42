//! Tests of the HTTP server on in-memory streams. `tests/e2e/play.rs` plays real programs.

use std::cell::RefCell;

use super::http::{PageRequest, serve_requests};
use super::protocol::{Action, Frame, FrameRequest};

const PORT: u16 = 8000;
const OWN_HOST: &str = "Host: 127.0.0.1:8000";

fn post(path: &str, headers: &str, body: &str) -> String {
    let length = body.len();
    format!("POST {path} HTTP/1.1\r\n{headers}\r\nContent-Length: {length}\r\n\r\n{body}")
}

/// Returns what the server wrote, and the frame requests that reached the player.
fn exchange(input: &str) -> (String, Vec<FrameRequest>) {
    let forwarded = RefCell::new(Vec::new());
    let player = |request| match request {
        PageRequest::Frame { request, reply } => {
            forwarded.borrow_mut().push(request);
            let frame = Frame {
                version: 3,
                error: Some("no program".to_owned()),
                ..Frame::default()
            };
            reply.send(frame).unwrap();
        }
        PageRequest::WaitForChange { reply, .. } => reply.send(()).unwrap(),
    };
    let mut output = Vec::new();
    serve_requests(input.as_bytes(), &mut output, PORT, &player).unwrap();
    (String::from_utf8(output).unwrap(), forwarded.into_inner())
}

#[test]
fn one_connection_serves_several_frames() {
    let first = post("/frame", OWN_HOST, r#"{"key": 65, "action": "stepBack"}"#);
    let second = post("/frame", OWN_HOST, "not JSON");
    let (output, forwarded) = exchange(&(first + &second));
    let expected = FrameRequest {
        key: Some(65),
        action: Some(Action::StepBack),
        ..FrameRequest::default()
    };
    assert_eq!(forwarded, [expected, FrameRequest::default()]);
    let frame = r#""error":"no program""#;
    assert_eq!(output.matches(frame).count(), 2);
}

#[test]
fn a_request_from_another_site_is_refused_and_ends_the_connection() {
    for headers in [
        "Accept: */*",
        "Host: other.example:8000",
        "Host: 127.0.0.1:8001",
        "Host: 127.0.0.1:8000\r\nOrigin: http://other.example",
        "Host: 127.0.0.1:8000\r\nOrigin: null",
    ] {
        let input = post("/frame", headers, "{}") + &post("/frame", OWN_HOST, "{}");
        let (output, forwarded) = exchange(&input);
        assert!(output.starts_with("HTTP/1.1 403"), "{headers}");
        assert_eq!(forwarded, []);
    }
}

#[test]
fn only_the_known_routes_are_served() {
    let own_page = "Host: localhost:8000\r\nOrigin: http://localhost:8000";
    for (request, status) in [
        (format!("GET / HTTP/1.1\r\n{OWN_HOST}\r\n\r\n"), 200),
        (post("/change", own_page, "2"), 200),
        (post("/change", own_page, "null"), 404),
        (post("/other", own_page, ""), 404),
    ] {
        let (output, _) = exchange(&request);
        assert!(
            output.starts_with(&format!("HTTP/1.1 {status}")),
            "{request}"
        );
    }
}

#[test]
fn the_rest_of_an_oversized_body_is_not_read_as_a_request() {
    let body = " ".repeat(64 << 10) + &post("/frame", OWN_HOST, "{}");
    let (output, forwarded) = exchange(&post("/other", OWN_HOST, &body));
    assert_eq!(output.matches("HTTP/1.1").count(), 1);
    assert_eq!(forwarded, []);
}
