//! As much of HTTP as the one page needs. It answers only that page: another site's script can reach loopback too.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};

const PAGE: &str = include_str!("page.html");
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; connect-src 'self'; \
                      img-src data:; frame-ancestors 'none'";

/// For a request's headers, and for its body.
const MOST_BYTES: u64 = 64 << 10;

pub enum Question {
    /// With the request's body.
    Frame(Vec<u8>),
    /// It is answered once the version is another.
    ChangeSince(u64),
}

pub struct Call {
    pub question: Question,
    pub answer: Sender<Vec<u8>>,
}

/// Returns at once. Each connection gets a thread.
pub fn serve(listener: TcpListener, ask: impl Fn(Call) + Send + Sync + 'static) -> io::Result<()> {
    let (port, ask) = (listener.local_addr()?.port(), Arc::new(ask));
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let ask = ask.clone();
            std::thread::spawn(move || converse(&stream, port, &*ask));
        }
    });
    Ok(())
}

fn converse(mut stream: &TcpStream, port: u16, ask: &dyn Fn(Call)) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut input = BufReader::new(stream);
    loop {
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            if (&mut input)
                .take(MOST_BYTES - head.len() as u64)
                .read_until(b'\n', &mut head)?
                == 0
            {
                return Ok(());
            }
        }
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut request = httparse::Request::new(&mut headers);
        request.parse(&head).map_err(io::Error::other)?;
        let header = |name: &str| {
            let found = request
                .headers
                .iter()
                .find(|header| header.name.eq_ignore_ascii_case(name));
            found.map(|header| String::from_utf8_lossy(header.value))
        };
        let length = header("content-length")
            .and_then(|length| length.parse().ok())
            .unwrap_or(0);
        let mut body = Vec::new();
        (&mut input)
            .take(MOST_BYTES.min(length))
            .read_to_end(&mut body)?;

        let host = header("host").filter(|host| {
            ["127.0.0.1", "localhost"]
                .iter()
                .any(|name| *host == format!("{name}:{port}"))
        });
        let is_own = host.is_some_and(|host| {
            header("origin").is_none_or(|origin| origin == format!("http://{host}"))
        });
        let answered = |question| {
            let (answer, answers) = channel();
            ask(Call { question, answer });
            answers.recv().map_err(io::Error::other)
        };
        let since = String::from_utf8_lossy(&body).parse();
        let (status, kind, content) = match (request.method, request.path, since) {
            _ if !is_own => (
                "403 Forbidden",
                "text/plain",
                "open the address that hackbuild printed".into(),
            ),
            (Some("GET"), Some("/"), _) => ("200 OK", "text/html", PAGE.into()),
            (Some("POST"), Some("/frame"), _) => (
                "200 OK",
                "application/json",
                answered(Question::Frame(body))?,
            ),
            (Some("POST"), Some("/change"), Ok(version)) => (
                "200 OK",
                "text/plain",
                answered(Question::ChangeSince(version))?,
            ),
            _ => ("404 Not Found", "text/plain", Vec::new()),
        };
        let head = format!(
            "HTTP/1.1 {status}\r\nContent-Type: {kind}; charset=utf-8\r\nContent-Length: {}\r\nCache-Control: no-store\r\n\
             Content-Security-Policy: {POLICY}\r\n\r\n",
            content.len()
        );
        stream.write_all(&[head.as_bytes(), &content].concat())?;
        if !is_own
            || length > MOST_BYTES
            || header("connection").is_some_and(|wish| wish.eq_ignore_ascii_case("close"))
        {
            return Ok(());
        }
    }
}
