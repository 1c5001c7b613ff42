//! Messages of JSON, each after a `Content-Length` header.

use std::io::{self, BufRead, Read, Write};
use std::sync::mpsc::{Receiver, TryRecvError, channel};

use serde_json::{Value, json};

const MOST_BYTES: u64 = 16 << 20;

pub struct Wire {
    requests: Receiver<Value>,
    sent: u64,
    /// What the client calls a file's first line.
    pub first_line: u32,
}

pub enum Next {
    Request(Value),
    Nothing,
    Closed,
}

/// `None` at the end of the input, or at anything that is no message.
fn read(input: &mut impl BufRead) -> Option<Value> {
    let headers = input
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty());
    let length = headers
        .filter_map(|line| {
            line.to_lowercase()
                .strip_prefix("content-length:")?
                .trim()
                .parse()
                .ok()
        })
        .last()?;
    serde_json::from_reader(input.take(MOST_BYTES.min(length))).ok()
}

impl Wire {
    pub fn open() -> Self {
        let (sender, requests) = channel();
        std::thread::spawn(move || {
            let mut input = io::stdin().lock();
            std::iter::from_fn(|| read(&mut input)).try_for_each(|request| sender.send(request))
        });
        Self {
            requests,
            sent: 0,
            first_line: 1,
        }
    }

    pub fn next(&self, waits: bool) -> Next {
        match if waits {
            self.requests.recv().map_err(Into::into)
        } else {
            self.requests.try_recv()
        } {
            Ok(request) => Next::Request(request),
            Err(TryRecvError::Empty) => Next::Nothing,
            Err(TryRecvError::Disconnected) => Next::Closed,
        }
    }

    pub fn respond(&mut self, request: &Value, result: anyhow::Result<Value>) -> io::Result<()> {
        let mut response = json!({"type": "response", "request_seq": request["seq"], "command": request["command"], "success": result.is_ok()});
        match result {
            Ok(body) => response["body"] = body,
            Err(error) => response["message"] = format!("{error:#}").into(),
        }
        self.send(response)
    }

    pub fn send(&mut self, mut message: Value) -> io::Result<()> {
        self.sent += 1;
        message["seq"] = self.sent.into();
        let (text, mut output) = (message.to_string(), io::stdout().lock());
        output.write_all(format!("Content-Length: {}\r\n\r\n{text}", text.len()).as_bytes())?;
        output.flush()
    }
}
