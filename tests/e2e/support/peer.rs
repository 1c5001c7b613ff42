//! A hackbuild that speaks a protocol of JSON messages, each after a `Content-Length` header. The benchmark uses this too.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

const PATIENCE: Duration = Duration::from_secs(120);

/// Its input is closed when it is dropped.
pub struct Peer {
    pub child: Child,
    messages: Receiver<Value>,
    sent: u64,
}

impl Peer {
    pub fn start(mut command: Command) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut output, (sender, messages)) =
            (BufReader::new(child.stdout.take().unwrap()), channel());
        let mut read = move || {
            let header = (&mut output)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .last()?;
            let mut body = vec![
                0;
                header
                    .strip_prefix("Content-Length: ")
                    .unwrap()
                    .parse()
                    .unwrap()
            ];
            output
                .read_exact(&mut body)
                .ok()
                .map(|()| serde_json::from_slice(&body).unwrap())
        };
        std::thread::spawn(move || {
            std::iter::from_fn(&mut read).try_for_each(|message| sender.send(message))
        });
        Self {
            child,
            messages,
            sent: 0,
        }
    }

    pub fn send(&mut self, message: Value) {
        let text = message.to_string();
        let framed = format!("Content-Length: {}\r\n\r\n{text}", text.len());
        self.child
            .stdin
            .as_mut()
            .unwrap()
            .write_all(framed.as_bytes())
            .unwrap();
    }

    /// Passes over the messages before it.
    #[track_caller]
    pub fn until(&mut self, mut wanted: impl FnMut(&Value) -> bool) -> Value {
        let mut passed = Vec::new();
        while let Ok(message) = self.messages.recv_timeout(PATIENCE) {
            if wanted(&message) {
                return message;
            }
            passed.push(message);
        }
        panic!("nothing more came after {}", Value::from(passed));
    }

    /// A notification to the language server.
    pub fn notify(&mut self, method: &str, parameters: Value) {
        self.send(json!({"jsonrpc": "2.0", "method": method, "params": parameters}));
    }

    /// The language server's result, or its error.
    #[track_caller]
    pub fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.sent += 1;
        let id = self.sent;
        self.send(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": parameters}));
        let response = self.until(|message| message["id"] == id && message["method"].is_null());
        response.get("error").unwrap_or(&response["result"]).clone()
    }

    /// The body of the debug adapter's response, or its message if it failed.
    #[track_caller]
    pub fn request(&mut self, command: &str, arguments: Value) -> Value {
        self.sent += 1;
        let seq = self.sent;
        self.send(
            json!({"seq": seq, "type": "request", "command": command, "arguments": arguments}),
        );
        let response = self.until(|message| message["request_seq"] == seq);
        response.get("message").unwrap_or(&response["body"]).clone()
    }

    /// The reason for which the debug adapter stops after that request.
    #[track_caller]
    pub fn stop_after(&mut self, command: &str, arguments: Value) -> Value {
        assert_eq!(self.request(command, arguments), json!({}));
        self.until(|message| message["event"] == "stopped")["body"]["reason"].clone()
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        // This closes its input first.
        let _ = self.child.wait();
    }
}
