//! The size of a whole history.
