//! `audit` beside a scanner of secrets.

use crate::Prepare;

pub const COMPARISONS: &[(&str, Prepare)] = &[];
