//! Publishing touches nothing that is not its own.
