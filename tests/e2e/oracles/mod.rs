//! Random histories of edits, held against a fresh copy. `CONTRIBUTING.md` has the long forms.
//!
//! A test that fails has printed its seed and each edit so far.

mod cached;
mod files;
mod history;
mod outcome;
mod watched;

/// The folder as a target reaches the programs, the conformance tests and the course's folders.
const EVERYTHING: [&str; 3] = [".", "--profile", "hack16"];
