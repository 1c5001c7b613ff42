//! A minimal HTTP server for the one page of `play`.
//!
//! Listening on loopback is not enough to keep other sites out, because any script in the user's
//! browser can reach loopback too. The server therefore checks the `Host` and `Origin` headers.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};

use super::protocol::{Frame, FrameRequest};

const PAGE: &str = concat!(
    include_str!("page.html"),
    "<style>\n",
    include_str!("page.css"),
    "</style>\n<script type=\"module\">\n",
    include_str!("page.js"),
    "</script>\n",
);
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; \
    script-src 'unsafe-inline'; connect-src 'self'; img-src data:; frame-ancestors 'none'";

/// The limit for a request's headers, and separately for its body.
const MAX_BYTES: u64 = 64 << 10;

/// A request that the player has to answer. The connection waits for a message on `reply`.
pub enum PageRequest {
    Frame {
        request: FrameRequest,
        reply: Sender<Frame>,
    },
    /// A long poll, which is answered once the player's version differs from `version`.
    WaitForChange { version: u32, reply: Sender<()> },
}

struct HttpRequest {
    method: String,
    path: String,
    host: Option<String>,
    origin: Option<String>,
    body: Vec<u8>,
    /// Whether the client asked to close the connection, or sent a body that was too long to read.
    must_close: bool,
}

struct HttpResponse {
    status: &'static str,
    content_type: &'static str,
    body: Vec<u8>,
}

/// Starts to accept connections in the background, with a thread for each, and returns at once.
pub fn serve(
    listener: TcpListener,
    forward: impl Fn(PageRequest) + Send + Sync + 'static,
) -> io::Result<()> {
    let port = listener.local_addr()?.port();
    let forward = Arc::new(forward);
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let forward = forward.clone();
            std::thread::spawn(move || serve_connection(&stream, port, &*forward));
        }
    });
    Ok(())
}

fn serve_connection(
    stream: &TcpStream,
    port: u16,
    forward: &dyn Fn(PageRequest),
) -> io::Result<()> {
    stream.set_nodelay(true)?;
    serve_requests(BufReader::new(stream), stream, port, forward)
}

/// Answers the requests of one connection, until it has to be closed.
pub(super) fn serve_requests(
    mut input: impl BufRead,
    mut output: impl Write,
    port: u16,
    forward: &dyn Fn(PageRequest),
) -> io::Result<()> {
    while let Some(request) = HttpRequest::read(&mut input)? {
        if !request.is_from_own_page(port) {
            let response = HttpResponse {
                status: "403 Forbidden",
                content_type: "text/plain",
                body: "open the address that hackbuild printed".into(),
            };
            return response.write(&mut output);
        }
        route(&request, forward)?.write(&mut output)?;
        if request.must_close {
            break;
        }
    }
    Ok(())
}

fn route(request: &HttpRequest, forward: &dyn Fn(PageRequest)) -> io::Result<HttpResponse> {
    match (request.method.as_str(), request.path.as_str()) {
        ("GET", "/") => Ok(HttpResponse::ok("text/html", PAGE.into())),
        ("POST", "/frame") => {
            // A body that cannot be parsed changes nothing, and still gets the current frame.
            let request = serde_json::from_slice(&request.body).unwrap_or_default();
            let (reply, replies) = mpsc::channel();
            forward(PageRequest::Frame { request, reply });
            let frame = replies.recv().map_err(io::Error::other)?;
            let body = serde_json::to_vec(&frame)?;
            Ok(HttpResponse::ok("application/json", body))
        }
        ("POST", "/change") => {
            let Ok(version) = String::from_utf8_lossy(&request.body).parse() else {
                return Ok(HttpResponse::not_found());
            };
            let (reply, replies) = mpsc::channel();
            forward(PageRequest::WaitForChange { version, reply });
            replies.recv().map_err(io::Error::other)?;
            Ok(HttpResponse::ok("text/plain", Vec::new()))
        }
        _ => Ok(HttpResponse::not_found()),
    }
}

impl HttpRequest {
    /// Returns `None` if the client has closed the connection, or if its headers are too long.
    fn read(input: &mut impl BufRead) -> io::Result<Option<Self>> {
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            let room = MAX_BYTES - head.len() as u64;
            if input.take(room).read_until(b'\n', &mut head)? == 0 {
                return Ok(None);
            }
        }
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut parsed = httparse::Request::new(&mut headers);
        parsed.parse(&head).map_err(io::Error::other)?;
        let header = |name: &str| {
            let mut headers = parsed.headers.iter();
            let header = headers.find(|header| header.name.eq_ignore_ascii_case(name))?;
            Some(String::from_utf8_lossy(header.value).into_owned())
        };

        let length = header("content-length")
            .and_then(|length| length.parse().ok())
            .unwrap_or(0);
        let mut body = Vec::new();
        input.take(MAX_BYTES.min(length)).read_to_end(&mut body)?;
        let asks_to_close =
            header("connection").is_some_and(|value| value.eq_ignore_ascii_case("close"));
        Ok(Some(Self {
            method: parsed.method.unwrap_or_default().to_owned(),
            path: parsed.path.unwrap_or_default().to_owned(),
            host: header("host"),
            origin: header("origin"),
            body,
            must_close: asks_to_close || length > MAX_BYTES,
        }))
    }

    /// The check of `Host` stops DNS rebinding, and that of `Origin` stops cross-site requests. A
    /// browser sends no `Origin` when the user opens the page itself.
    fn is_from_own_page(&self, port: u16) -> bool {
        let Some(host) = &self.host else {
            return false;
        };
        if *host != format!("127.0.0.1:{port}") && *host != format!("localhost:{port}") {
            return false;
        }
        match &self.origin {
            Some(origin) => *origin == format!("http://{host}"),
            None => true,
        }
    }
}

impl HttpResponse {
    fn ok(content_type: &'static str, body: Vec<u8>) -> Self {
        Self {
            status: "200 OK",
            content_type,
            body,
        }
    }

    fn not_found() -> Self {
        Self {
            status: "404 Not Found",
            content_type: "text/plain",
            body: Vec::new(),
        }
    }

    fn write(&self, output: &mut impl Write) -> io::Result<()> {
        let head = format!(
            "HTTP/1.1 {}\r\n\
             Content-Type: {}; charset=utf-8\r\n\
             Content-Length: {}\r\n\
             Cache-Control: no-store\r\n\
             Content-Security-Policy: {CONTENT_SECURITY_POLICY}\r\n\r\n",
            self.status,
            self.content_type,
            self.body.len()
        );
        output.write_all(&[head.as_bytes(), &self.body].concat())
    }
}
