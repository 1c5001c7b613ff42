//! Random and concurrent abuse. `CONTRIBUTING.md` has the long forms.

mod kill;
mod processes;
