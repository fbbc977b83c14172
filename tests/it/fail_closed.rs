//! What cannot be read or found is no pass.
