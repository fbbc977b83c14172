//! Reads how remotes are configured, which refs they had at the last fetch, and which they have
//! now.

pub mod evidence_commit;
pub mod tracking;
pub mod upstream;
pub mod url;

use std::collections::BTreeMap;
use std::time::Duration;

use gix::remote::Direction;

use super::{ObjectId, RemoteAddress, Result};
use crate::git::subjects::Remotes;

#[derive(Clone, Debug)]
pub struct Remote {
    pub name: String,
    /// The fetch URL, both as it is configured and as `insteadOf` rewrites it.
    pub fetch_places: Vec<RemoteAddress>,
    /// The push URLs, if `pushurl` is set.
    pub push_places: Vec<RemoteAddress>,
}

impl Remote {
    pub fn fetches_from(&self, place: &RemoteAddress) -> bool {
        self.fetch_places.iter().any(|own| own.is_same(place))
    }

    pub fn is_at(&self, place: &RemoteAddress) -> bool {
        self.fetches_from(place) || self.push_places.iter().any(|own| own.is_same(place))
    }
}

/// The tips of a remote's refs, by short name.
#[derive(Clone, Debug, Default)]
pub struct Tips {
    pub branches: BTreeMap<String, ObjectId>,
    /// The peeled tags. They are only known after asking the remote, since git does not track a
    /// remote's tags.
    pub tags: BTreeMap<String, ObjectId>,
    /// The commits of the remote's other refs that are tracked here, such as those of pull
    /// requests.
    pub others: Vec<ObjectId>,
    /// Remote-tracking branches that no refspec covers. No fetch keeps them up to date, so they are
    /// only used as a base.
    pub fetched_by_hand: BTreeMap<String, ObjectId>,
    pub default_branch: Option<String>,
}

/// How much history a fetch brings into a shallow clone.
#[derive(Clone, Copy, Debug)]
pub enum Depth {
    Unchanged,
    TipsOnly,
    /// Fetches this many commits beyond the current shallow boundary.
    Deeper(u32),
}

impl Remotes<'_> {
    pub fn all(&self) -> Vec<Remote> {
        let names = self.gix.remote_names();
        let remotes = names.iter().map(|name| self.remote(&name.to_string()));
        remotes.filter(|r| !r.fetch_places.is_empty()).collect()
    }

    fn remote(&self, name: &str) -> Remote {
        let rewritten = self.gix.find_remote(name).ok();
        let places = |key: &str, direction: Direction| {
            let mut urls = self.config_values(&format!("remote.{name}.{key}"));
            // git fetches only from the first `url`. It uses any others only for pushing.
            let used = if direction == Direction::Fetch {
                1
            } else {
                usize::MAX
            };
            urls.truncate(used);
            if let (false, Some(remote)) = (urls.is_empty(), &rewritten) {
                urls.extend(
                    remote
                        .urls(direction)
                        .take(used)
                        .map(|u| u.to_bstring().to_string()),
                );
            }
            urls.dedup();
            let places = urls
                .iter()
                .map(|url| RemoteAddress::of_url(url, self.root()));
            places.collect()
        };
        Remote {
            name: name.to_owned(),
            fetch_places: places("url", Direction::Fetch),
            push_places: places("pushurl", Direction::Push),
        }
    }

    /// Whether a push to the remote `name` goes to one URL, the one that it fetches from.
    pub fn pushes_where_it_fetches(&self, name: &str) -> bool {
        self.config_values(&format!("remote.{name}.url")).len() == 1
            && self.config(&format!("remote.{name}.pushurl")).is_none()
    }

    /// Asks the remote for its branches and tags. This uses the network, and writes nothing.
    pub fn live_tips(&self, remote: &str, interactive: bool, timeout: Duration) -> Result<Tips> {
        let patterns = ["HEAD", "refs/heads/*", "refs/tags/*"];
        let arguments = [&["ls-remote", "--symref", "--", remote][..], &patterns].concat();
        let listing = self.run_git_online(&arguments, interactive, timeout)?;
        let mut tips = Tips::default();
        for (value, name) in listing.lines().filter_map(|line| line.split_once('\t')) {
            if let Some(branch) = value.strip_prefix("ref: refs/heads/") {
                if name == "HEAD" {
                    tips.default_branch = Some(branch.to_owned());
                }
            } else if let Ok(id) = value.parse() {
                if let Some(branch) = name.strip_prefix("refs/heads/") {
                    tips.branches.insert(branch.to_owned(), id);
                } else if let Some(tag) = name.strip_prefix("refs/tags/") {
                    // An annotated tag's peeled id comes on the next line, and replaces the tag's
                    // own id.
                    tips.tags.insert(tag.trim_end_matches("^{}").to_owned(), id);
                }
            }
        }
        Ok(tips)
    }
}
