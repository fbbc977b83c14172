//! The limits of a budget, named by their keys in the policy. Reports use the same names.

use serde::{Deserialize, Serialize};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Deserialize,
    Serialize,
    strum::Display
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[expect(
    clippy::enum_variant_names,
    reason = "the variants spell the policy's keys"
)]
pub enum LimitKey {
    MaxFileSize,
    MaxTreeSize,
    MaxFiles,
    MaxGrowth,
    MaxHistorySize,
}

impl LimitKey {
    /// Whether the limit is a number of files. The others are sizes in bytes.
    pub fn counts_files(self) -> bool {
        match self {
            Self::MaxFiles => true,
            Self::MaxFileSize | Self::MaxTreeSize | Self::MaxGrowth | Self::MaxHistorySize => false,
        }
    }
}
