//! Which files `watch` follows.
