//! Secrets, by content.
