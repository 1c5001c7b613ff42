//! Sail from an archive with the layout of its official binary release.

use std::io::{self, BufReader, Read};
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};

use super::Progress;
use super::install::{downloading, is_library_source};
use super::layout::{C_PLUGIN, Prefix};

pub const PINNED_VERSION: &str = "0.20.2";
const PINS: [(&str, &str); 2] = [
    ("x86_64", "26b59bcab2d66e9f220d317dfe45f8b09170ed70e59a824553d6f525134d1ff6"),
    ("aarch64", "10428d1be9a2945a71f9855c81027c22d6a2895dbbcf2ce9a4f9640203d5067f"),
];

/// Short, since on a network that drops packets this wait comes before the next source is tried.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const DOWNLOAD_TIMEOUT: Duration = Duration::from_mins(30);

#[derive(Clone, Debug)]
pub struct Archive {
    place: Place,
    /// Lower-case hex.
    pub sha256: Option<String>,
}

#[derive(Clone, Debug)]
enum Place {
    File(PathBuf),
    Url(Uri),
}

impl Archive {
    /// The official release for this platform, if there is one.
    pub fn pinned() -> Option<Self> {
        let (arch, sha256) = PINS.into_iter().find(|(arch, _)| *arch == std::env::consts::ARCH)?;
        let release = format!("https://github.com/rems-project/sail/releases/download/{PINNED_VERSION}-binary");
        let place = Place::Url(format!("{release}/sail-Linux-{arch}.tar.gz").parse().ok()?);
        cfg!(target_os = "linux").then(|| Self { place, sha256: Some(sha256.to_owned()) })
    }

    /// A path or a URL, with an optional `#sha256=HEX`.
    pub fn named(name: &str) -> Result<Self> {
        let (place, mut sha256) = match name.rsplit_once("#sha256=") {
            Some((place, hex)) => {
                let is_valid = hex.len() == 64 && hex.bytes().all(|byte| byte.is_ascii_hexdigit());
                ensure!(is_valid, "#sha256= must be followed by 64 hexadecimal digits");
                (place, Some(hex.to_ascii_lowercase()))
            }
            None => (name, None),
        };
        let place = match place.split_once("://") {
            Some(("http" | "https", _)) => Place::Url(place.parse().with_context(|| format!("{place} is not a URL"))?),
            Some(("file", path)) => Place::File(std::path::absolute(path)?),
            Some((scheme, _)) => bail!("cannot download over {scheme}; use https, http or a path"),
            None => Place::File(std::path::absolute(place)?),
        };
        // Anyone on the way can replace a download over plain HTTP, so it is never taken on trust.
        let is_exposed = matches!(&place, Place::Url(url) if url.scheme_str() == Some("http") && !is_loopback(url));
        if is_exposed && sha256.is_none() {
            sha256 = Self::pinned().context("an http:// URL needs #sha256=HEX")?.sha256;
        }
        Ok(Self { place, sha256 })
    }

    /// Tells this archive from every other.
    pub fn name(&self) -> String {
        format!("{}#{}", self.place, self.sha256.as_deref().unwrap_or_default())
    }

    /// Fetches, checks and unpacks it below `scratch`.
    pub fn unpack(&self, scratch: &Path, progress: &dyn Progress) -> Result<Prefix> {
        let place = &self.place;
        progress.note(&format!("fetching Sail from {place}"));
        // Even a local archive is copied, so that the bytes unpacked are the bytes checked.
        let copy = scratch.join("sail.tar.gz");
        downloading(scratch, progress, || Ok(io::copy(&mut self.open()?, &mut fs_err::File::create(&copy)?)?))
            .with_context(|| format!("cannot fetch {place}"))?;
        let bytes = fs_err::read(&copy)?;
        let found = crate::digest::sha256(&bytes);
        match &self.sha256 {
            Some(expected) => ensure!(*expected == found, "{place} has SHA-256 {found}, not the expected {expected}"),
            None if PINS.iter().any(|(_, pin)| *pin == found) => {}
            None => progress.note(&format!("taking it unchecked: it is not the pinned release (SHA-256 {found})")),
        }

        progress.note("unpacking Sail");
        let tree = scratch.join("tree");
        let unpacked = tar::Archive::new(flate2::bufread::MultiGzDecoder::new(bytes.as_slice())).unpack(&tree);
        unpacked.with_context(|| format!("cannot unpack {place} as a .tar.gz into {}", tree.display()))?;
        let tops = fs_err::read_dir(&tree)?.flatten().map(|entry| entry.path());
        let prefix = [tree].into_iter().chain(tops).map(Prefix).find(|prefix| prefix.bin("sail").is_file());
        let prefix = prefix.with_context(|| format!("{place} holds no bin/sail"))?;
        rearrange(&prefix).with_context(|| format!("{place} is not laid out like Sail's binary release"))?;
        Ok(prefix)
    }

    fn open(&self) -> Result<Box<dyn Read>> {
        let url = match &self.place {
            Place::File(path) => return Ok(Box::new(BufReader::new(fs_err::File::open(path)?))),
            Place::Url(url) => url,
        };
        // ring compiles in a fraction of the time of rustls's default provider. This fails only if one is installed.
        #[expect(deprecated, reason = "it lacks post-quantum key exchange, which a public download does not need")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut config = ureq::Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .https_only(url.scheme_str() == Some("https"))
            .timeout_resolve(Some(CONNECT_TIMEOUT))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_global(Some(DOWNLOAD_TIMEOUT));
        if is_loopback(url) {
            config = config.proxy(None);
        }
        Ok(Box::new(config.build().new_agent().get(url).call()?.into_body().into_reader()))
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Url(url) => {
                // Without the user and password, which do not belong in logs.
                let host = url.authority().and_then(|authority| authority.as_str().rsplit('@').next());
                let rest = url.path_and_query().map(|rest| rest.as_str());
                let [scheme, host, rest] = [url.scheme_str(), host, rest].map(Option::unwrap_or_default);
                write!(f, "{scheme}://{host}{rest}")
            }
        }
    }
}

fn is_loopback(url: &Uri) -> bool {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

/// Makes room for the launcher, and drops the other back ends: Sail loads every plugin that it finds, at each start.
/// The executable stays one level below the prefix, which is how it finds its data.
fn rearrange(prefix: &Prefix) -> Result<()> {
    fs_err::create_dir_all(prefix.libexec())?;
    fs_err::rename(prefix.bin("sail"), prefix.libexec().join("sail"))?;
    fs_err::create_dir_all(prefix.plugins())?;
    fs_err::copy(prefix.stock_plugins().join(C_PLUGIN), prefix.plugins().join(C_PLUGIN))?;
    fs_err::remove_dir_all(prefix.stock_plugins())?;
    fs_err::create_dir(prefix.stock_plugins())?;
    for entry in walkdir::WalkDir::new(prefix.library()).contents_first(true) {
        let entry = entry?;
        if entry.file_type().is_dir() {
            if fs_err::read_dir(entry.path())?.next().is_none() {
                fs_err::remove_dir(entry.path())?;
            }
        } else if !is_library_source(entry.path().strip_prefix(prefix.library())?) {
            fs_err::remove_file(entry.path())?;
        }
    }
    Ok(())
}
