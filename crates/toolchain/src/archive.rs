//! Installs Sail from an archive that has the layout of Sail's official binary release.

use std::io::{self, BufReader, Read};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hackbuild_engine::files;
use ureq::tls::{RootCerts, TlsConfig};

use super::layout::{C_PLUGIN, Prefix, is_library_source};
use super::process::DOWNLOAD_TIMEOUT;
use super::progress::{Progress, downloading};
use super::source::{Archive, Location, PINS, is_loopback};

/// This timeout is short because, on a network that drops packets, it must expire before the next
/// source is tried.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// The longest time for which a server may send nothing.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(30);

/// Fetches `archive`, verifies its checksum, and unpacks it in a folder under `scratch`.
pub fn unpack(archive: &Archive, scratch: &Path, progress: &dyn Progress) -> Result<Prefix> {
    let location = &archive.location;
    progress.note(&format!("fetching Sail from {location}"));
    // Even a local archive is copied, so that the bytes that are unpacked are the bytes that were
    // checked.
    let copy = scratch.join("archive");
    downloading(scratch, progress, || {
        Ok(io::copy(
            &mut open(location)?,
            &mut fs_err::File::create(&copy)?,
        )?)
    })
    .with_context(|| format!("cannot fetch {location}"))?;
    let bytes = fs_err::read(&copy)?;
    let found = hackbuild_engine::digest::sha256(&bytes);
    match &archive.sha256 {
        Some(expected) => ensure!(
            *expected == found,
            "{location} has SHA-256 {found}, not the expected {expected}"
        ),
        None if PINS.iter().any(|pin| pin.sha256 == found) => {}
        None => progress.note(&format!(
            "taking it unchecked: it is not the pinned release (SHA-256 {found})"
        )),
    }

    progress.note("unpacking Sail");
    let tree = scratch.join("tree");
    extract(&bytes, &tree).with_context(|| {
        format!(
            "cannot unpack {location} as a .tar.gz or a .zip into {}",
            tree.display()
        )
    })?;
    let tops = fs_err::read_dir(&tree)?.flatten().map(|entry| entry.path());
    let prefix = [tree]
        .into_iter()
        .chain(tops)
        .map(Prefix)
        .find(|prefix| prefix.bin("sail").is_file());
    let prefix = prefix.with_context(|| format!("{location} holds no bin/sail"))?;
    rearrange(&prefix)
        .with_context(|| format!("{location} is not laid out like Sail's binary release"))?;
    Ok(prefix)
}

/// Extracts a `.zip` or a `.tar.gz` into `folder`. Both libraries refuse to write outside that
/// folder.
fn extract(archive: &[u8], folder: &Path) -> Result<()> {
    if archive.starts_with(b"PK") {
        Ok(zip::ZipArchive::new(io::Cursor::new(archive))?.extract(folder)?)
    } else {
        Ok(tar::Archive::new(flate2::bufread::MultiGzDecoder::new(archive)).unpack(folder)?)
    }
}

fn open(location: &Location) -> Result<Box<dyn Read>> {
    let url = match location {
        Location::File(path) => return Ok(Box::new(BufReader::new(fs_err::File::open(path)?))),
        Location::Url(url) => url,
    };
    // ring compiles in a fraction of the time that rustls's default provider takes. Installing it
    // fails only if a provider is already installed, which is harmless.
    #[expect(
        deprecated,
        reason = "it lacks post-quantum key exchange, which a public download does not need"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut config = ureq::Agent::config_builder()
        .tls_config(
            TlsConfig::builder()
                .root_certs(RootCerts::PlatformVerifier)
                .build(),
        )
        .https_only(url.scheme_str() == Some("https"))
        .timeout_resolve(Some(CONNECT_TIMEOUT))
        .timeout_connect(Some(CONNECT_TIMEOUT))
        .timeout_per_read(Some(SILENCE_TIMEOUT))
        .timeout_global(Some(DOWNLOAD_TIMEOUT));
    if is_loopback(url) {
        config = config.proxy(None);
    }
    Ok(Box::new(
        config
            .build()
            .new_agent()
            .get(url)
            .call()?
            .into_body()
            .into_reader(),
    ))
}

/// Converts an unpacked release to hackbuild's layout.
///
/// The executable moves to `libexec` to make room for the launcher. It stays one level below the
/// prefix, because Sail finds its data relative to the executable. All back ends except C are
/// removed, because Sail loads every plugin that it finds each time it starts.
fn rearrange(prefix: &Prefix) -> Result<()> {
    fs_err::create_dir_all(prefix.libexec())?;
    files::rename(prefix.bin("sail"), prefix.executable("sail"))?;
    // A program looks for its DLLs in its own folder. They are copied rather than moved, because z3
    // stays in `bin`.
    for entry in files::entries(&prefix.0.join("bin"))? {
        if entry
            .path()
            .extension()
            .is_some_and(|extension| extension == "dll")
        {
            fs_err::copy(entry.path(), prefix.libexec().join(entry.file_name()))?;
        }
    }
    fs_err::create_dir_all(prefix.plugins())?;
    fs_err::copy(
        prefix.stock_plugins().join(C_PLUGIN),
        prefix.plugins().join(C_PLUGIN),
    )?;
    // The archive may have lost the execute permission of z3.
    if prefix.bin("z3").is_file() {
        hackbuild_engine::sys::make_executable(&prefix.bin("z3"))?;
    }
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
