//! Where the weight of a repository is.
