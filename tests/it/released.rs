//! Files that a released version wrote.
