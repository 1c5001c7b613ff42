//! Systems other than Unix. hackbuild cannot start its tools there, so only commands that need none can work.

use std::fs::{Metadata, OpenOptions};
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use super::{Finished, Limits, Stamp, Suspension};

pub fn run(command: &mut Command, limits: &Limits, stop: &dyn Fn() -> bool) -> io::Result<Finished> {
    run_into(command, Stdio::piped(), limits, stop)
}

pub fn run_into(_: &mut Command, _: Stdio, _: &Limits, _stop: &dyn Fn() -> bool) -> io::Result<Finished> {
    Err(io::Error::new(io::ErrorKind::Unsupported, "hackbuild runs its tools on Unix only; on Windows, use WSL"))
}

pub(super) fn handle_ctrl_z() {}

pub fn on_suspension(_: impl Fn(Suspension) + Send + 'static) {}

pub fn suspend_job() {}

/// There is no change time here. One in the far future keeps every stamp unsettled, so content is always read.
pub(super) fn inode_and_change_time(_: &Metadata) -> (u64, Duration) {
    (0, Duration::MAX)
}

pub(super) fn neither_follow_nor_wait(options: &mut OpenOptions) -> &mut OpenOptions {
    options
}

pub fn stamps_in(folder: &Path, names: &[String]) -> io::Result<Vec<Stamp>> {
    let paths = [folder.to_owned()].into_iter().chain(names.iter().map(|name| folder.join(name)));
    paths.map(|path| Ok(Stamp::of(&path.symlink_metadata()?))).collect()
}

pub fn is_executable(_: &Metadata) -> bool {
    false
}

pub fn make_executable(_: &Path) -> io::Result<()> {
    Ok(())
}

pub fn free_bytes(_: &Path) -> Option<u64> {
    None
}

pub fn exchange(_: &Path, _: &Path) -> io::Result<bool> {
    Ok(false)
}

pub fn reports_changes(_: &Path) -> bool {
    true
}
