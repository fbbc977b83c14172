//! The committed versions of a file or folder.
