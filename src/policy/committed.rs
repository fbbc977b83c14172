//! Reads the policy that a commit holds.
