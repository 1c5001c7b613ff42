//! What has gone wrong in other build tools, done to this one.

mod damage;
mod disk;
pub mod inputs;
mod tools;
