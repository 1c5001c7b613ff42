//! What hackbuild is measured against.

pub mod driver;
mod floor;
mod interpreter;
mod ninja;
mod ninja_file;
mod tools;

pub use floor::Floor;
pub use interpreter::Interpreter;
pub use ninja::Ninja;
pub use ninja_file::Compiler;
pub use tools::Tools;
