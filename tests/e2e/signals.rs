//! Being stopped and continued.
