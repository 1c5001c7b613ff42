//! What the readers of the plan make of it.
