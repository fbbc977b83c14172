//! An agent's stop hook beside `git status`.

use crate::Prepare;

pub const COMPARISONS: &[(&str, Prepare)] = &[];
