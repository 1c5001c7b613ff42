//! Files on Windows, and what its tools need.

mod job;
mod process;

use std::fs::{File, Metadata, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::windows::ffi::OsStrExt;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::time::{Duration, Instant};

pub use process::{is_readable_within, run_into};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_BASIC_INFO, FILE_FLAG_BACKUP_SEMANTICS,
    FILE_FLAG_OPEN_REPARSE_POINT, FILE_READ_ATTRIBUTES, FileBasicInfo, GetDiskFreeSpaceExW,
    GetFileInformationByHandle, GetFileInformationByHandleEx,
};

use super::{Stamp, Suspension};

pub const C_SHIM: Option<&str> = Some(include_str!("shim.h"));

/// A static executable needs no DLL of GMP's beside it.
pub const LINK_FLAGS: &[&str] = &["-static", "-Wl,--no-insert-timestamp"];

pub const LAUNCHER: (&str, &str) = (".cmd", include_str!("launcher.cmd"));

/// A virus scanner keeps a new file for a few tenths of a second.
const PATIENCE: Duration = Duration::from_secs(1);

pub(super) fn prepare() {
    // Asking turns escape sequences on, in a console that has them.
    crossterm::ansi_support::supports_ansi();
}

pub fn on_suspension(_: impl Fn(Suspension) + Send + 'static) {}

pub fn suspend_job() {}

pub fn system_folders() -> Vec<PathBuf> {
    std::env::var_os("SystemRoot")
        .map(|root| Path::new(&root).join("System32"))
        .into_iter()
        .collect()
}

/// Tries again for a while, since nothing can be moved or removed while a program has it, or a file in it, open.
pub fn patiently<T>(change: impl Fn() -> io::Result<T>) -> io::Result<T> {
    use ErrorKind::{
        AlreadyExists, InvalidFilename, InvalidInput, NotADirectory, NotFound, StorageFull,
    };
    let deadline = Instant::now() + PATIENCE;
    loop {
        let error = match change() {
            Ok(value) => return Ok(value),
            Err(error) => error,
        };
        // A sharing violation has no kind of its own.
        if let AlreadyExists | InvalidFilename | InvalidInput | NotADirectory | NotFound
        | StorageFull = error.kind()
        {
            return Err(error);
        } else if Instant::now() > deadline {
            return Err(io::Error::new(
                error.kind(),
                format!("{error}; if a program has a file there open, close it"),
            ));
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub(super) fn neither_follow_nor_wait(options: &mut OpenOptions) -> &mut OpenOptions {
    options.custom_flags(FILE_FLAG_OPEN_REPARSE_POINT)
}

#[expect(unsafe_code)]
pub(super) fn stamp_of(file: &File) -> io::Result<Stamp> {
    let (mut identity, mut times) = (
        BY_HANDLE_FILE_INFORMATION::default(),
        FILE_BASIC_INFO::default(),
    );
    let (handle, size) = (file.as_raw_handle(), size_of_val(&times) as u32);
    // SAFETY: the handle is open, and each call writes to a structure of the type and size that it is told.
    unsafe {
        check(GetFileInformationByHandle(handle, &mut identity))?;
        check(GetFileInformationByHandleEx(
            handle,
            FileBasicInfo,
            (&raw mut times).cast(),
            size,
        ))?;
    }
    let joined = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
    Ok(Stamp {
        inode: joined(identity.nFileIndexHigh, identity.nFileIndexLow),
        size: joined(identity.nFileSizeHigh, identity.nFileSizeLow),
        modified: since_1970(times.LastWriteTime),
        // FAT keeps no change time.
        changed: since_1970(if times.ChangeTime == 0 {
            times.LastWriteTime
        } else {
            times.ChangeTime
        }),
    })
}

/// Windows counts tenths of a microsecond from 1601.
fn since_1970(time: i64) -> Duration {
    const AT_1970: u64 = 116_444_736_000_000_000;
    Duration::from_nanos(
        time.cast_unsigned()
            .saturating_sub(AT_1970)
            .saturating_mul(100),
    )
}

pub(super) fn stamp_at(path: &Path) -> io::Result<Stamp> {
    stamp_with(path, 0)
}

pub(super) fn stamp_unfollowed(path: &Path) -> io::Result<Stamp> {
    stamp_with(path, FILE_FLAG_OPEN_REPARSE_POINT)
}

fn stamp_with(path: &Path, flags: u32) -> io::Result<Stamp> {
    // Without the other flag, a folder cannot be opened.
    let flags = flags | FILE_FLAG_BACKUP_SEMANTICS;
    stamp_of(
        &OpenOptions::new()
            .access_mode(FILE_READ_ATTRIBUTES)
            .custom_flags(flags)
            .open(path)?,
    )
}

pub fn stamps_in(folder: &Path, names: &[String]) -> io::Result<Vec<Stamp>> {
    let paths = [folder.to_owned()]
        .into_iter()
        .chain(names.iter().map(|name| folder.join(name)));
    paths.map(|path| stamp_unfollowed(&path)).collect()
}

/// The name decides here, so a file has no such mark.
pub fn is_executable(_: &Metadata) -> bool {
    false
}

pub fn make_executable(_: &Path) -> io::Result<()> {
    Ok(())
}

#[expect(unsafe_code)]
pub fn free_bytes(path: &Path) -> Option<u64> {
    let path: Vec<_> = path.as_os_str().encode_wide().chain([0]).collect();
    let mut free = 0;
    // SAFETY: the path ends in a zero, and the two results that are not wanted may be null.
    check(unsafe { GetDiskFreeSpaceExW(path.as_ptr(), &mut free, null_mut(), null_mut()) }).ok()?;
    Some(free)
}

pub fn free_files(_: &Path) -> Option<u64> {
    None
}

pub fn exchange(_: &Path, _: &Path) -> io::Result<bool> {
    Ok(false)
}

pub fn reports_changes(_: &Path) -> bool {
    true
}

/// For a call that returns zero when it fails.
fn check(result: i32) -> io::Result<()> {
    if result == 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}
