//! GitHub Actions and GitHub's API, against a fake on loopback.

pub mod fake;
