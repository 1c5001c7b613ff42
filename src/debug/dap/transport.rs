//! Reads and writes the protocol's framing: JSON messages, each after a `Content-Length` header.

use std::io::{self, BufRead, Read, Write};

use serde::Serialize;

use super::protocol::{Message, Request};

/// A longer request is cut off here, so it fails to parse and ends the session.
const MAX_REQUEST_BYTES: u64 = 16 << 20;

/// Reads requests from standard input on a new thread, so that a `pause` can arrive while the
/// program runs. `forward` gets each request, and then `None` when the input has ended.
pub fn read_requests_from_stdin(forward: impl Fn(Option<Request>) + Send + 'static) {
    std::thread::spawn(move || {
        let mut input = io::stdin().lock();
        while let Some(request) = read_request(&mut input) {
            forward(Some(request));
        }
        forward(None);
    });
}

/// Returns `None` at the end of the input, or if the input is not a well-formed message.
pub fn read_request(input: &mut impl BufRead) -> Option<Request> {
    let mut content_length = None;
    for line in input.lines() {
        let line = line.ok()?;
        if line.is_empty() {
            break;
        }
        if let Some((name, value)) = line.split_once(':')
            && name.eq_ignore_ascii_case("content-length")
        {
            content_length = value.trim().parse().ok();
        }
    }
    let body = input.take(MAX_REQUEST_BYTES.min(content_length?));
    serde_json::from_reader(body).ok()
}

/// Numbers the adapter's messages, and writes them to the client.
pub struct MessageWriter<W> {
    output: W,
    last_seq: u64,
}

impl<W: Write> MessageWriter<W> {
    pub fn new(output: W) -> Self {
        Self {
            output,
            last_seq: 0,
        }
    }

    pub fn write(&mut self, message: Message) -> io::Result<()> {
        #[derive(Serialize)]
        struct Numbered {
            seq: u64,
            #[serde(flatten)]
            message: Message,
        }

        self.last_seq += 1;
        let seq = self.last_seq;
        let body = serde_json::to_string(&Numbered { seq, message })?;
        let framed = format!("Content-Length: {}\r\n\r\n{body}", body.len());
        self.output.write_all(framed.as_bytes())?;
        self.output.flush()
    }
}
