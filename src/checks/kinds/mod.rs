//! One module for each kind of check that a policy can declare. `registry` lists them all.

pub mod admission;
pub mod artifact;
pub mod budget;
pub mod github;
pub mod hook;
pub mod mirror;
pub mod readback;
pub mod recorded;
pub mod supply;
pub mod task;
pub mod tool_failures;
pub mod version;
