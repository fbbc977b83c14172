//! `gate --policy-from base`.
