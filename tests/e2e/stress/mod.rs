//! Random and concurrent abuse. `docs/cache.md` has the long forms.

mod kill;
mod processes;
