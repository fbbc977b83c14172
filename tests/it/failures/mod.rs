//! Tools that keep failing.
