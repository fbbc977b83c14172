//! `overview` beside a shell loop.

use crate::Prepare;

pub const COMPARISONS: &[(&str, Prepare)] = &[];
