//! GitHub: its API, and the publishing of a receipt.

pub mod client;
mod error;
mod publish;
mod runner;
mod slug;

pub use client::{Client, Route};
pub use error::Error;
pub use publish::{Publication, Venue};
pub use slug::Slug;

/// A variable of the environment. The runner sets those that do not apply to the empty string.
pub fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}
