//! Says which servers to use, and how. The settings are checked before a build starts.

use std::collections::BTreeSet;
use std::fmt;
use std::net::IpAddr;
use std::time::Duration;

use http::{HeaderMap, HeaderName, HeaderValue, Uri};

use super::Checksums;

pub struct Servers {
    /// The server on which results are looked up and stored.
    pub cache: Address,
    pub exec: Option<Address>,
    pub instance: String,
    pub read_only: bool,
    /// Names and values by which the server chooses a worker.
    pub properties: BTreeSet<(String, String)>,
    pub headers: Headers,
    /// PEM certificates to trust in place of the system's.
    pub authorities: Option<Vec<u8>>,
    /// How long a server may take to answer one request.
    pub patience: Duration,
    /// How many actions may wait for `exec` at once.
    pub jobs: usize,
    pub checksums: Checksums,
}

#[derive(Clone, PartialEq)]
pub struct Address {
    pub tls: bool,
    /// An IPv6 address keeps its brackets.
    pub host: String,
    pub port: u16,
}

impl Address {
    /// Parses a server's URL. The error does not repeat `url`, because it may hold a password.
    pub fn parse(url: &str) -> Result<Self, &'static str> {
        const FORM: &str = "expected grpc://HOST:PORT or grpcs://HOST:PORT";
        if url.contains('@') {
            return Err("a URL cannot hold credentials; set HACKBUILD_REMOTE_TOKEN");
        }
        let uri: Uri = url.parse().map_err(|_| FORM)?;
        let (tls, usual_port) = match uri.scheme_str() {
            Some("grpc") => (false, 80),
            Some("grpcs") => (true, 443),
            _ => return Err(FORM),
        };
        let authority = uri.authority().ok_or(FORM)?;
        let host = authority.host();
        if host.is_empty() || uri.path() != "/" || uri.query().is_some() {
            return Err(FORM);
        }
        let port = if authority.as_str() == host {
            usual_port
        } else {
            authority.port_u16().ok_or(FORM)?
        };
        Ok(Self {
            tls,
            host: host.to_ascii_lowercase(),
            port,
        })
    }

    pub fn bare_host(&self) -> &str {
        self.host.trim_matches(['[', ']'])
    }

    /// Returns whether traffic to this address is encrypted or stays on this machine.
    pub fn is_private(&self) -> bool {
        self.tls
            || self.host == "localhost"
            || self
                .bare_host()
                .parse()
                .is_ok_and(|ip: IpAddr| ip.is_loopback())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}://{}:{}",
            if self.tls { "grpcs" } else { "grpc" },
            self.host,
            self.port
        )
    }
}

/// The headers that are sent with every request. Every value is a secret, so this type implements
/// neither `Debug` nor `Display`.
#[derive(Clone, Default)]
pub struct Headers(pub(super) HeaderMap);

impl Headers {
    /// Adds a header. Returns `None` if HTTP does not allow the name or the value.
    pub fn add(&mut self, name: &str, value: &str) -> Option<()> {
        if !value.is_ascii() {
            return None;
        }
        let mut value = HeaderValue::from_str(value.trim()).ok()?;
        value.set_sensitive(true);
        self.0
            .append(HeaderName::from_bytes(name.trim().as_bytes()).ok()?, value);
        Some(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Removes the secrets from `text`. A server may quote them in an error message.
    pub fn redact(&self, text: &str) -> String {
        let secrets = self
            .0
            .values()
            .filter_map(|value| value.to_str().ok()?.split_whitespace().last());
        secrets.fold(text.to_owned(), |text, secret| {
            text.replace(secret, "[hidden]")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Address;

    #[test]
    fn an_address_is_a_scheme_a_host_and_a_port() {
        let parsed = |url| {
            Address::parse(url)
                .map(|address| (address.to_string(), address.is_private()))
                .ok()
        };
        assert_eq!(
            parsed("grpcs://Cache.example/"),
            Some(("grpcs://cache.example:443".into(), true))
        );
        assert_eq!(
            parsed("grpc://cache.example:8980"),
            Some(("grpc://cache.example:8980".into(), false))
        );
        assert_eq!(
            parsed("grpc://[::1]:1"),
            Some(("grpc://[::1]:1".into(), true))
        );
        for url in [
            "a:1",
            "https://a",
            "grpc://",
            "grpc://a:99999",
            "grpc://a/b",
            "grpc://a?b",
            "grpc://me:pw@a",
        ] {
            assert_eq!(parsed(url), None, "{url}");
        }
    }
}
