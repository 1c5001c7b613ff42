//! File operations and process-wide settings on Windows.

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

/// A virus scanner keeps a new file open for a few tenths of a second.
const RETRY_PERIOD: Duration = Duration::from_secs(1);

pub(super) fn prepare() {
    // This query also enables escape sequences, if the console supports them.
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

/// Retries `change` for a while, because Windows cannot move or remove a file or a folder while a
/// program has that file, or a file in that folder, open.
pub fn retry_while_in_use<T>(change: impl Fn() -> io::Result<T>) -> io::Result<T> {
    use ErrorKind::{
        AlreadyExists, InvalidFilename, InvalidInput, NotADirectory, NotFound, StorageFull,
    };
    let deadline = Instant::now() + RETRY_PERIOD;
    loop {
        let error = match change() {
            Ok(value) => return Ok(value),
            Err(error) => error,
        };
        // A sharing violation has no `ErrorKind` of its own, so every other kind of error is
        // retried.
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

pub(super) fn without_following_or_blocking(options: &mut OpenOptions) -> &mut OpenOptions {
    options.custom_flags(FILE_FLAG_OPEN_REPARSE_POINT)
}

#[expect(unsafe_code)]
pub(super) fn stamp_of(file: &File) -> io::Result<Stamp> {
    let mut identity = BY_HANDLE_FILE_INFORMATION::default();
    let mut times = FILE_BASIC_INFO::default();
    let handle = file.as_raw_handle();
    let size = size_of_val(&times) as u32;
    // SAFETY: the handle is open, and each call writes to a structure of the type and size that it
    // is told.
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
        // FAT does not record a change time.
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

pub(super) fn stamp_without_following(path: &Path) -> io::Result<Stamp> {
    stamp_with(path, FILE_FLAG_OPEN_REPARSE_POINT)
}

fn stamp_with(path: &Path, flags: u32) -> io::Result<Stamp> {
    // A folder can be opened only with this flag.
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
    paths.map(|path| stamp_without_following(&path)).collect()
}

/// On Windows the extension makes a file executable, so no file has an execute bit.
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

/// Converts the result of a Windows call that returns zero on failure.
fn check(result: i32) -> io::Result<()> {
    if result == 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}
