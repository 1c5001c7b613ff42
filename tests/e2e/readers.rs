//! Files that are hard to read.
