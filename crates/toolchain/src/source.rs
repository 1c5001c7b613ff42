//! The sources from which Sail can be installed.

use std::ffi::OsStr;
use std::net::IpAddr;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use ureq::http::Uri;

pub const PINNED_VERSION: &str = "0.20.2";

/// An archive of the official release for one platform, with its checksum.
pub struct Pin {
    /// The operating system and the architecture, as `std::env::consts` names them.
    system: (&'static str, &'static str),
    file: &'static str,
    pub sha256: &'static str,
}

pub const PINS: [Pin; 3] = [
    Pin {
        system: ("linux", "x86_64"),
        file: "sail-Linux-x86_64.tar.gz",
        sha256: "26b59bcab2d66e9f220d317dfe45f8b09170ed70e59a824553d6f525134d1ff6",
    },
    Pin {
        system: ("linux", "aarch64"),
        file: "sail-Linux-aarch64.tar.gz",
        sha256: "10428d1be9a2945a71f9855c81027c22d6a2895dbbcf2ce9a4f9640203d5067f",
    },
    Pin {
        system: ("windows", "x86_64"),
        file: "sail-Windows-AMD64.zip",
        sha256: "98e6f4f791fc53019d843a46aa9f377ca9374155d8e448b0eca2190b017b2e75",
    },
];

/// The value of `HACKBUILD_SAIL_SOURCE`.
#[derive(Clone, Debug)]
pub enum Source {
    Official,
    Debian,
    Archive(Archive),
}

impl Source {
    pub fn parse(text: &OsStr) -> Result<Self> {
        match text.to_str() {
            Some("official") => Ok(Self::Official),
            Some("debian") => Ok(Self::Debian),
            Some(name) => Archive::named(name)
                .map(Self::Archive)
                .context("HACKBUILD_SAIL_SOURCE is not valid"),
            None => bail!("HACKBUILD_SAIL_SOURCE is not valid UTF-8"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Archive {
    pub location: Location,
    /// The expected checksum in lower-case hexadecimal, if one is known.
    pub sha256: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Location {
    File(PathBuf),
    Url(Uri),
}

impl Archive {
    /// Returns the official release for this platform, if there is one.
    pub fn pinned() -> Option<Self> {
        let pin = PINS
            .into_iter()
            .find(|pin| pin.system == (std::env::consts::OS, std::env::consts::ARCH))?;
        let release = format!(
            "https://github.com/rems-project/sail/releases/download/{PINNED_VERSION}-binary"
        );
        let location = Location::Url(format!("{release}/{}", pin.file).parse().ok()?);
        Some(Self {
            location,
            sha256: Some(pin.sha256.to_owned()),
        })
    }

    /// Parses a path or a URL, which may be followed by `#sha256=HEX`.
    pub fn named(name: &str) -> Result<Self> {
        let (location, mut sha256) = match name.rsplit_once("#sha256=") {
            Some((location, hex)) => {
                let is_valid = hex.len() == 64 && hex.bytes().all(|byte| byte.is_ascii_hexdigit());
                ensure!(
                    is_valid,
                    "#sha256= must be followed by 64 hexadecimal digits"
                );
                (location, Some(hex.to_ascii_lowercase()))
            }
            None => (name, None),
        };
        let location = match location.split_once("://") {
            Some(("http" | "https", _)) => Location::Url(
                location
                    .parse()
                    .with_context(|| format!("{location} is not a URL"))?,
            ),
            Some(("file", path)) => Location::File(std::path::absolute(path)?),
            Some((scheme, _)) => bail!("cannot download over {scheme}; use https, http or a path"),
            None => Location::File(std::path::absolute(location)?),
        };
        // Anyone on the network path can replace a download over plain HTTP, so such a download
        // must always match a checksum.
        let is_exposed = matches!(&location, Location::Url(url) if url.scheme_str() == Some("http") && !is_loopback(url));
        if is_exposed && sha256.is_none() {
            sha256 = Self::pinned()
                .context("an http:// URL needs #sha256=HEX")?
                .sha256;
        }
        Ok(Self { location, sha256 })
    }

    /// Returns a string that distinguishes this archive from every other archive.
    pub fn name(&self) -> String {
        format!(
            "{}#{}",
            self.location,
            self.sha256.as_deref().unwrap_or_default()
        )
    }
}

impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Url(url) => {
                // The user name and the password are left out, because they do not belong in logs.
                let host = url
                    .authority()
                    .and_then(|authority| authority.as_str().rsplit('@').next());
                let rest = url.path_and_query().map(|rest| rest.as_str());
                let [scheme, host, rest] =
                    [url.scheme_str(), host, rest].map(Option::unwrap_or_default);
                write!(f, "{scheme}://{host}{rest}")
            }
        }
    }
}

pub fn is_loopback(url: &Uri) -> bool {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost"
        || host
            .parse::<IpAddr>()
            .is_ok_and(|address| address.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_trusted_only_on_loopback() {
        let pin = Archive::pinned().unwrap().sha256;
        assert_eq!(
            Archive::named("http://mirror.invalid/sail.tar.gz")
                .unwrap()
                .sha256,
            pin
        );
        for name in [
            "https://mirror.invalid/sail.tar.gz",
            "http://[::1]:8/sail.tar.gz",
            "sail.tar.gz",
        ] {
            assert_eq!(Archive::named(name).unwrap().sha256, None, "{name}");
        }
        assert!(Archive::named("sail.tar.gz#sha256=12ab").is_err());
    }
}
