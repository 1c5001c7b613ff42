//! Unit tests of grading. They use a file system in memory, and run no program.

mod hand_ins;
mod mutated;
mod names;
