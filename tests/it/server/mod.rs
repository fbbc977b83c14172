//! The server's hook.
