//! Finds out which branches and tags each remote has. Depending on the requested freshness, it
//! reads the remote-tracking refs, asks the remote, or also fetches from it.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;
use std::time::Duration;

use super::Destination;
use super::protection::SafeguardsIn;
use super::target_remotes::Pushes;
use crate::git::{self, Depth, ObjectId, Remote, RemoteAddress, Repo, Tips};
use crate::model::request::Request;
use crate::model::vocabulary::Freshness;
use crate::policy::Repository;

const LIST_TIMEOUT: Duration = Duration::from_secs(60);

/// Whether the remote itself confirmed what is known about it.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum RemoteState {
    /// Only the remote-tracking refs were read.
    #[default]
    Cached,
    /// The remote has listed its refs during this run.
    Confirmed,
    /// Listing or fetching the remote's refs failed with this message.
    Unreachable(String),
}

/// What this run knows about the refs of one remote.
#[derive(Clone, Debug, Default)]
pub struct RemoteView {
    pub name: String,
    /// Whether `name` is a URL, because no remote is configured for this repository.
    pub is_url: bool,
    /// The remote's refs. Every id in them is a commit that this clone has.
    pub tips: Tips,
    /// The branches whose current tip on the remote is missing from this clone. If such a branch
    /// was fetched earlier, `tips` has the commit from that fetch.
    pub unfetched: BTreeSet<String>,
    /// The remote's tags that do not point to a commit that this clone has.
    pub unfetched_tags: BTreeMap<String, ObjectId>,
    pub state: RemoteState,
}

impl RemoteView {
    pub fn has_branch(&self, branch: &str) -> bool {
        self.last_known(branch).is_some() || self.unfetched.contains(branch)
    }

    /// The tip of a branch on the remote or, if that commit is missing here, its last fetched tip.
    pub fn last_known(&self, branch: &str) -> Option<ObjectId> {
        let by_hand = || self.tips.fetched_by_hand.get(branch);
        self.tips.branches.get(branch).or_else(by_hand).copied()
    }

    pub fn label_of(&self, branch: &str) -> String {
        if self.is_url {
            format!("{branch} at {}", self.name)
        } else {
            format!("{}/{branch}", self.name)
        }
    }

    /// Every commit that the remote is known to have at the tip of a ref.
    pub fn commits(&self) -> impl Iterator<Item = ObjectId> {
        self.tips
            .branches
            .values()
            .chain(self.tips.tags.values())
            .chain(&self.tips.others)
            .copied()
    }

    /// Records that `branch` points to `id` on the remote. This clone may not have that commit.
    pub(super) fn learn(&mut self, repo: &Repo, branch: &str, id: ObjectId) -> git::Result<()> {
        let by_hand = self.tips.fetched_by_hand.remove(branch);
        let commit = repo.store().local_commit(id)?;
        match commit {
            Some(_) => self.unfetched.remove(branch),
            None => self.unfetched.insert(branch.to_owned()),
        };
        let known = commit.or(by_hand).map(|id| (branch.to_owned(), id));
        self.tips.branches.extend(known);
        Ok(())
    }
}

/// Resolves candidates into targets. It caches what it learns about each remote, so that a run asks
/// a remote once, however many targets need the answer.
pub struct RemoteResolver<'a> {
    pub(super) request: &'a Request,
    views: RefCell<HashMap<(String, Freshness), Rc<RemoteView>>>,
    pub(super) destination: &'a Destination,
    pub(super) safeguards_in: &'a SafeguardsIn<'a>,
    pub(super) pushes: RefCell<Pushes>,
    has_fetched: Cell<bool>,
}

impl<'a> RemoteResolver<'a> {
    pub fn new(
        request: &'a Request,
        destination: &'a Destination,
        safeguards_in: &'a SafeguardsIn<'a>,
    ) -> Self {
        Self {
            request,
            views: RefCell::default(),
            destination,
            safeguards_in,
            pushes: RefCell::default(),
            has_fetched: Cell::new(false),
        }
    }

    /// Creates a resolver that reads no other copies of the policy. It is for targets that are not
    /// being pushed, where earlier policies do not affect which refs are protected.
    pub fn without_safeguards(request: &'a Request, destination: &'a Destination) -> Self {
        Self::new(request, destination, &|_, _| Ok(None))
    }

    /// Whether a fetch was attempted, which means that the run may have written to the repository.
    pub fn has_fetched(&self) -> bool {
        self.has_fetched.get()
    }

    /// Returns what is known about the remote with this name or URL. Unless `freshness` is
    /// `Cached`, the remote is asked for its refs.
    pub(super) fn view(
        &self,
        repo: &Repo,
        name: &str,
        freshness: Freshness,
    ) -> git::Result<Rc<RemoteView>> {
        let key = (name.to_owned(), freshness);
        if let Some(view) = self.views.borrow().get(&key) {
            return Ok(view.clone());
        }
        let mut view = RemoteView {
            name: name.to_owned(),
            is_url: repo.config(&format!("remote.{name}.url")).is_none(),
            ..RemoteView::default()
        };
        if !view.is_url {
            view.tips = repo.remotes().cached_tips(name)?;
        }
        if freshness != Freshness::Cached {
            self.ask(repo, &mut view)?;
        }
        let view = Rc::new(view);
        self.views.borrow_mut().insert(key, view.clone());
        Ok(view)
    }

    fn ask(&self, repo: &Repo, view: &mut RemoteView) -> git::Result<()> {
        match repo
            .remotes()
            .live_tips(&view.name, self.request.interactive, LIST_TIMEOUT)
        {
            Ok(live) => confirm(view, repo, live)?,
            Err(error) => view.state = RemoteState::Unreachable(error.to_string()),
        }
        Ok(())
    }

    pub fn fetch_refspecs(
        &self,
        repo: &Repo,
        remote: &str,
        refspecs: &[String],
        depth: Depth,
    ) -> git::Result<()> {
        self.has_fetched.set(true);
        self.views
            .borrow_mut()
            .remove(&(remote.to_owned(), Freshness::Cached));
        repo.remotes()
            .fetch(remote, refspecs, depth, self.request.interactive)
    }

    /// Fetches the branches that `is_wanted` selects, and returns the updated view of the remote.
    pub(super) fn fetch(
        &self,
        repo: &Repo,
        view: &Rc<RemoteView>,
        is_wanted: impl Fn(&str) -> bool,
        depth: Depth,
    ) -> git::Result<Rc<RemoteView>> {
        let name = &view.name;
        let branches: BTreeSet<_> = view.tips.branches.keys().chain(&view.unfetched).collect();
        let wanted: Vec<_> = branches
            .into_iter()
            .filter(|branch| is_wanted(branch))
            .collect();
        if view.state != RemoteState::Confirmed || wanted.is_empty() {
            return Ok(view.clone());
        }
        let refspecs = wanted.iter().map(|branch| {
            if view.is_url {
                format!("refs/heads/{branch}")
            } else {
                format!(
                    "+refs/heads/{branch}:{}",
                    repo.remotes().tracking_ref(name, branch)
                )
            }
        });
        let mut fetched = RemoteView::clone(view);
        match self.fetch_refspecs(repo, name, &refspecs.collect::<Vec<_>>(), depth) {
            Err(error) => fetched.state = RemoteState::Unreachable(error.to_string()),
            Ok(()) if view.is_url => self.ask(repo, &mut fetched)?,
            Ok(()) => {
                for branch in wanted {
                    if let Some(id) = repo
                        .refs()
                        .find_ref(&repo.remotes().tracking_ref(name, branch))?
                    {
                        fetched.learn(repo, branch, id)?;
                    }
                }
            }
        }
        let fetched = Rc::new(fetched);
        self.views
            .borrow_mut()
            .insert((name.clone(), Freshness::Live), fetched.clone());
        Ok(fetched)
    }
}

/// Updates `view` with the refs that the remote has just listed, and marks it as confirmed.
pub(super) fn confirm(view: &mut RemoteView, repo: &Repo, live: Tips) -> git::Result<()> {
    view.state = RemoteState::Confirmed;
    view.tips
        .branches
        .retain(|branch, _| live.branches.contains_key(branch));
    view.tips.default_branch = live.default_branch.or(view.tips.default_branch.take());
    for (branch, id) in &live.branches {
        view.learn(repo, branch, *id)?;
    }
    view.tips.fetched_by_hand.clear();
    for (tag, id) in live.tags {
        match repo.store().local_commit(id)? {
            Some(commit) => view.tips.tags.insert(tag, commit),
            None => view.unfetched_tags.insert(tag, id),
        };
    }
    Ok(())
}

/// Chooses the home remote, which supplies the base branch.
///
/// A remote that matches the policy's `identity` comes first. Next come the policy's `remote`,
/// `upstream`, `origin`, the only remote, and last the remote that the local base branch tracks.
pub(super) fn home_remote<'r>(
    remotes: &'r [Remote],
    repo: &Repo,
    policy: &Repository,
) -> Option<&'r Remote> {
    let identity = policy
        .identity
        .as_ref()
        .map(|id| RemoteAddress::of_identity(&id.value, repo.root()));
    let preferred = [policy.remote.as_deref(), Some("upstream"), Some("origin")];
    let by_name =
        || (preferred.iter().flatten()).filter_map(|name| remotes.iter().find(|r| r.name == *name));
    let matches_identity =
        |remote: &&Remote| identity.as_ref().is_some_and(|id| remote.fetches_from(id));
    (by_name().chain(remotes).find(matches_identity))
        .or_else(|| by_name().next())
        .or(remotes.first().filter(|_| remotes.len() == 1))
        .or_else(|| {
            let mut bases = policy
                .base
                .as_deref()
                .into_iter()
                .chain(super::base::USUAL_BASES);
            let tracked = bases.find_map(|base| repo.config(&format!("branch.{base}.remote")))?;
            remotes.iter().find(|remote| remote.name == tracked)
        })
}
