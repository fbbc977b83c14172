//! What evidence costs.

use crate::Prepare;

pub const COMPARISONS: &[(&str, Prepare)] = &[];
