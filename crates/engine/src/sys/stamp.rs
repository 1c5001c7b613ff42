//! File metadata that may stand in for a file's content.

use std::fs::File;
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

/// This is longer than one tick of the kernel's clock for file times, which is at most 10 ms.
const FINE_TICK: Duration = Duration::from_millis(25);
/// The tick for file systems that record whole seconds. FAT's tick is two seconds.
const COARSE_TICK: Duration = Duration::from_millis(2100);

/// A file's inode number, size and times. Equal stamps mean equal content, provided that the
/// earlier stamp was [settled](Self::is_settled) when the content was read. A stamp includes the
/// inode's change time, which no program can set back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stamp {
    pub(super) inode: u64,
    pub(super) size: u64,
    pub(super) modified: Duration,
    pub(super) changed: Duration,
}

impl Stamp {
    /// The source code of this module. Code that stores stamps can put this text in a key, so that
    /// it never reads a stamp in another format.
    pub const SOURCE: &str = include_str!("stamp.rs");

    pub fn of(file: &File) -> io::Result<Self> {
        super::stamp_of(file)
    }

    /// Returns the stamp of the file at `path`. Links are followed.
    pub fn at(path: &Path) -> io::Result<Self> {
        super::stamp_at(path)
    }

    /// Returns whether any write after `moment` is certain to change the stamp. A write in the same
    /// clock tick as the previous write would not change it. The caller must read the time first,
    /// then the stamp, and then the content.
    pub fn is_settled(&self, moment: SystemTime) -> bool {
        let tick = if self.changed.subsec_nanos() == 0 {
            COARSE_TICK
        } else {
            FINE_TICK
        };
        moment
            .duration_since(UNIX_EPOCH)
            .is_ok_and(|moment| moment > self.changed.saturating_add(tick))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stamp_settles_only_after_a_whole_tick_of_its_file_system() {
        for (changed, tick) in [
            (Duration::new(1000, 1), FINE_TICK),
            (Duration::new(1000, 0), COARSE_TICK),
        ] {
            let stamp = Stamp {
                inode: 1,
                size: 1,
                modified: Duration::ZERO,
                changed,
            };
            let moments = [
                Duration::ZERO,
                changed,
                changed + tick,
                changed + tick + Duration::from_micros(1),
            ];
            assert_eq!(
                moments.map(|moment| stamp.is_settled(UNIX_EPOCH + moment)),
                [false, false, false, true]
            );
        }
    }
}
