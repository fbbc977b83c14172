//! Many repositories, and a large mirror.

use crate::Prepare;

pub const COMPARISONS: &[(&str, Prepare)] = &[];
