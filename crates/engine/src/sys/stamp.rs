//! File metadata that may stand in for a file's content.

use std::fs::File;
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

/// Longer than one tick of the kernel's file clock, which is at most 10 ms.
const FINE_TICK: Duration = Duration::from_millis(25);
/// The tick of file systems that keep whole seconds; FAT's is two.
const COARSE_TICK: Duration = Duration::from_millis(2100);

/// Equal stamps mean equal content, provided the first was [settled](Self::is_settled) when the content was read.
/// The stamp holds the inode's change time, which no program can set back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stamp {
    pub(super) inode: u64,
    pub(super) size: u64,
    pub(super) modified: Duration,
    pub(super) changed: Duration,
}

impl Stamp {
    /// The source of this module. Whoever stores stamps can put it in a key, and so never reads a stamp of another format.
    pub const SOURCE: &str = include_str!("stamp.rs");

    pub fn of(file: &File) -> io::Result<Self> {
        super::stamp_of(file)
    }

    /// A link is followed.
    pub fn at(path: &Path) -> io::Result<Self> {
        super::stamp_at(path)
    }

    /// Whether any write after `moment` must give another stamp. A write in the same clock tick as the last one
    /// would not. `moment` is taken before the stamp, and the stamp before the content is read.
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
