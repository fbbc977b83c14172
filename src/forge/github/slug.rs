//! Finds out which repository on GitHub is meant.

use std::fmt;
use std::path::Path;

use super::{Route, client, variable};
use crate::git::Place;

/// A repository's `owner/name`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slug(String);

impl Slug {
    pub fn parse(text: &str) -> Option<Self> {
        let is_name = |part: &str| {
            let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
            !matches!(part, "" | "." | "..") && part.chars().all(is_allowed)
        };
        let (owner, name) = text.split_once('/')?;
        (is_name(owner) && is_name(name)).then(|| Self(text.to_owned()))
    }

    /// The repository at a remote's address, if that is on the GitHub whose API is in use.
    pub fn of_place(place: &Place) -> Option<Self> {
        let (_, path) = place.host_and_path()?;
        let there = Place::of_identity(&format!("{}/{path}", server_host()?), Path::new(""));
        Self::parse(path).filter(|_| place.is_same(&there))
    }

    /// The repository whose workflow is running.
    pub fn of_workflow() -> Option<Self> {
        Self::parse(&variable("GITHUB_REPOSITORY")?)
    }

    /// `/repos/OWNER/NAME/` and then `path`, which must hold no user's text: see [`Route::segment`].
    pub fn route(&self, path: &str) -> Route {
        Route::new(format!("repos/{}/{path}", self.0).trim_end_matches('/'))
    }
}

impl fmt::Display for Slug {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The host that the API's repositories are cloned from.
fn server_host() -> Option<String> {
    let url = match variable("GITHUB_SERVER_URL") {
        Some(server) => server.parse().ok()?,
        None => client::api_url().ok()?,
    };
    Some(match url.host_str()? {
        // A tunnel or a proxy on this machine says nothing of what is behind it.
        "localhost" | "127.0.0.1" | "[::1]" => "github.com".to_owned(),
        host => host.strip_prefix("api.").unwrap_or(host).to_owned(),
    })
}
