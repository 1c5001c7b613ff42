//! An edit to the model decides the verdict.
