//! What the end-to-end tests share.

mod live;
mod machine;
mod peer;
mod project;
mod report;
pub mod rig;
pub mod stored;

pub use live::{Live, PATIENCE, eventually};
pub use machine::Machine;
pub use peer::Peer;
pub use project::{Project, copy_tree, repository, tree};
pub use report::{Report, Run};

/// A program that passes, in ten words. Each `value` makes a different one.
pub fn storing(value: u32) -> String {
    format!(
        ".description Stores a number\nSET R0, {value} // the number\nMOV R1, R0\nHALT\n.assert R1 == {value}\n"
    )
}
