//! What a conflict leaves behind.
