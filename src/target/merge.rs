//! The merge of a target into its base, worked out once.

#[derive(Default)]
pub struct Merging {}
