//! Maps a remote's refs to their remote-tracking refs and back, using the remote's fetch refspecs.

use std::collections::BTreeMap;

use gix::refspec::Instruction;
use gix::refspec::instruction::Fetch;
use gix::refspec::parse::Operation;

use crate::git::subjects::Remotes;
use crate::git::{BStr, ByteSlice, ObjectId, Result, Tips};

/// Local work moves these refs. Even if a refspec writes to them too, they do not show what the
/// remote has.
const LOCAL_NAMESPACES: [&str; 4] = ["refs/heads/", "refs/tags/", "refs/notes/", "refs/stash"];

/// One remote's fetch or push refspecs.
pub(in crate::git) struct Refspecs {
    /// The full names of each refspec's source and destination.
    mappings: Vec<(String, String)>,
    excluded: Vec<String>,
}

impl Refspecs {
    pub fn new(written: &[String]) -> Self {
        let (mut mappings, mut excluded) = (Vec::new(), Vec::new());
        for spec in written {
            let name = |side: &BStr| full_name(&side.to_str_lossy());
            // git refuses to fetch with an invalid refspec, so such a refspec maps nothing.
            let parsed = gix::refspec::parse(spec.as_str().into(), Operation::Fetch);
            match parsed.map(|spec| spec.instruction()) {
                Ok(Instruction::Fetch(Fetch::Exclude { src })) => excluded.push(name(src)),
                Ok(Instruction::Fetch(Fetch::AndUpdate { src, dst, .. })) => {
                    mappings.push((name(src), name(dst)));
                }
                _ => {}
            }
        }
        Self { mappings, excluded }
    }

    fn excludes(&self, source: &str) -> bool {
        let mut patterns = self.excluded.iter();
        patterns.any(|pattern| translate(source, pattern, "").is_some())
    }

    pub fn destination_of(&self, source: &str) -> Option<String> {
        let mut mappings = self.mappings.iter().filter(|_| !self.excludes(source));
        mappings.find_map(|(from, to)| translate(source, from, to))
    }

    /// Maps a destination back to its source. The number is the length of the refspec's destination
    /// without its `*`, so it is larger for a more specific refspec.
    fn source_of(&self, destination: &str) -> Option<(usize, String)> {
        let sources = self.mappings.iter().filter_map(|(from, to)| {
            let literal = to.len() - usize::from(to.contains('*'));
            Some((literal, translate(destination, to, from)?))
        });
        sources.max().filter(|(_, source)| !self.excludes(source))
    }

    /// The ref prefixes that cover every destination. None of them is inside another.
    fn folders(&self) -> Vec<&str> {
        let fixed_starts = self.mappings.iter().filter_map(|(_, to)| {
            let start = to.split('*').next()?;
            Some(&start[..=start.rfind('/')?])
        });
        let mut folders: Vec<_> = fixed_starts.collect();
        folders.sort_unstable();
        folders.dedup_by(|inner, outer| inner.starts_with(*outer));
        folders
    }
}

fn full_name(name: &str) -> String {
    let is_below_refs = ["heads/", "tags/", "remotes/"]
        .iter()
        .any(|start| name.starts_with(start));
    match name {
        _ if name.starts_with("refs/") || name == "HEAD" => name.to_owned(),
        _ if is_below_refs => format!("refs/{name}"),
        _ => format!("refs/heads/{name}"),
    }
}

/// If `name` matches the pattern `from`, returns `to` with its `*` replaced by the text that the
/// `*` in `from` matched.
fn translate(name: &str, from: &str, to: &str) -> Option<String> {
    match from.split_once('*') {
        Some((start, end)) => {
            Some(to.replacen('*', name.strip_prefix(start)?.strip_suffix(end)?, 1))
        }
        None => (name == from).then(|| to.to_owned()),
    }
}

impl Remotes<'_> {
    fn fetch_refspecs(&self, remote: &str) -> Refspecs {
        let mut specs = Refspecs::new(&self.config_values(&format!("remote.{remote}.fetch")));
        let is_local = |name: &str| LOCAL_NAMESPACES.iter().any(|own| name.starts_with(own));
        specs
            .mappings
            .retain(|(from, to)| from != to && !is_local(to));
        specs
    }

    /// The remote-tracking ref that a plain fetch or push updates for a remote's branch, if there
    /// is one.
    pub fn configured_tracking_ref(&self, remote: &str, branch: &str) -> Option<String> {
        self.fetch_refspecs(remote)
            .destination_of(&format!("refs/heads/{branch}"))
    }

    /// The configured remote-tracking ref, or else the conventional name that people use when they
    /// fetch the branch by hand.
    pub fn tracking_ref(&self, remote: &str, branch: &str) -> String {
        self.configured_tracking_ref(remote, branch)
            .unwrap_or_else(|| format!("refs/remotes/{remote}/{branch}"))
    }

    /// Reads the remote's branches from the remote-tracking refs, without using the network.
    pub fn cached_tips(&self, remote: &str) -> Result<Tips> {
        let specs = self.fetch_refspecs(remote);
        let other_remotes = self.other_remotes_refspecs(remote);
        let belongs_to_other_remote = |name: &str, specificity: usize| {
            let mut sources = other_remotes
                .iter()
                .filter_map(|specs| specs.source_of(name));
            sources.any(|(other, _)| other >= specificity)
        };
        let usual = format!("refs/remotes/{remote}/");
        let mut folders = specs.folders();
        if !folders.iter().any(|folder| usual.starts_with(folder)) {
            folders.retain(|folder| !folder.starts_with(&usual));
            folders.push(&usual);
        }
        let mut tips = Tips::default();
        let mut branches: Vec<(String, ObjectId)> = Vec::new();
        for folder in folders {
            for (rest, id) in self.refs().refs_under(folder)? {
                let name = format!("{folder}{rest}");
                match (specs.source_of(&name), name.strip_prefix(&usual)) {
                    (_, Some("HEAD")) => {}
                    (Some((specificity, _)), _) if belongs_to_other_remote(&name, specificity) => {}
                    (Some((_, source)), _) => match source.strip_prefix("refs/heads/") {
                        Some(branch) => branches.push((branch.to_owned(), id)),
                        None => tips.others.extend(self.store().local_commit(id)?),
                    },
                    (None, Some(branch)) if !belongs_to_other_remote(&name, 0) => {
                        let is_kept_elsewhere = specs.destination_of(&full_name(branch)).is_some();
                        let by_hand = (!is_kept_elsewhere).then(|| (branch.to_owned(), id));
                        tips.fetched_by_hand.extend(by_hand);
                    }
                    (None, _) => {}
                }
            }
        }
        tips.branches = BTreeMap::from_iter(branches);
        tips.default_branch = self
            .refs()
            .symbolic_ref(&format!("{usual}HEAD"))
            .ok()
            .flatten()
            .and_then(|name| match specs.source_of(&name) {
                Some((_, source)) => source.strip_prefix("refs/heads/").map(str::to_owned),
                None => name.strip_prefix(&usual).map(str::to_owned),
            });
        Ok(tips)
    }

    /// The fetch refspecs of remotes with other URLs. Their destinations may overlap with this
    /// remote's.
    fn other_remotes_refspecs(&self, remote: &str) -> Vec<Refspecs> {
        let url_of = |name: &str| self.config(&format!("remote.{name}.url"));
        let names = self.gix.remote_names();
        let others = names.iter().map(ToString::to_string);
        others
            .filter(|other| url_of(other) != url_of(remote))
            .map(|other| self.fetch_refspecs(&other))
            .collect()
    }
}
