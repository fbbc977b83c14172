//! A run for a push that a server is about to store.
