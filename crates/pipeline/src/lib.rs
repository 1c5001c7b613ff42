//! Plans each test as a graph of stages, and says what each stage does.

pub mod exec;
pub mod publish;
pub mod stages;

/// Identifies the source code of hackbuild.
pub const CODE: &str = env!("HACKBUILD_CODE");
