//! What the first release promised still holds.
