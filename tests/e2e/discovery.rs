//! Which tests there are.
