//! Reads the refs of all of a repository's remotes at once, for commands that look at all of its
//! branches.

use std::time::Duration;

use super::base::{USUAL_BASES, base_branch};
use super::remotes::home_remote;
use super::{RemoteState, RemoteView, short_name};
use crate::git::{self, ObjectId, RemoteAddress, Repo, Tips};
use crate::policy::Repository;
use crate::support::parallel;

/// What is known about every remote, except those that point to this repository itself.
pub struct AllRemotes {
    pub views: Vec<RemoteView>,
    pub places: Vec<RemoteAddress>,
    /// The names of the remotes that have a separate push URL which did not answer the probe.
    pub unreachable_push_remotes: Vec<String>,
    /// The push URLs that answered, as pairs of remote name and URL. A URL may contain a password.
    push_urls: Vec<(String, String)>,
    home: Option<usize>,
}

/// A base branch on a remote. A branch that exists only locally is never used as the base here,
/// because work that is merged into it is not backed up anywhere.
pub struct RemoteBase<'a> {
    pub remote: &'a RemoteView,
    pub branch: String,
    pub commit: ObjectId,
}

impl RemoteBase<'_> {
    pub fn label(&self) -> String {
        self.remote.label_of(&self.branch)
    }

    /// Whether the remote was asked, but did not confirm that the base is at this commit.
    pub fn is_in_doubt(&self) -> bool {
        matches!(self.remote.state, RemoteState::Unreachable(_))
            || self.remote.unfetched.contains(&self.branch)
    }
}

impl AllRemotes {
    /// Reads the remote-tracking refs of every remote. If `probe` is given, the remotes are also
    /// asked for their refs in parallel, with that timeout.
    pub fn of(repo: &Repo, policy: &Repository, probe: Option<Duration>) -> git::Result<Self> {
        let own = [repo.root(), repo.git_dir()];
        let own = own.map(|folder| RemoteAddress::of_url(&folder.to_string_lossy(), repo.root()));
        let mut configured = repo.remotes().all();
        configured.retain(|remote| !own.iter().any(|place| remote.fetches_from(place)));
        let home = home_remote(&configured, repo, policy).map(|home| &home.name);
        let home = configured.iter().position(|one| Some(&one.name) == home);
        let mut remotes = Vec::new();
        for remote in &configured {
            remotes.push(RemoteView {
                name: remote.name.clone(),
                tips: repo.remotes().cached_tips(&remote.name)?,
                ..RemoteView::default()
            });
        }
        let (mut push_urls, mut unreachable_push_remotes) = (Vec::new(), Vec::new());
        if let Some(timeout) = probe {
            let shared = repo.share();
            let answers = parallel::map(vec![(); configured.len()], &configured, |(), remote| {
                shared
                    .open()?
                    .remotes()
                    .live_tips(&remote.name, false, timeout)
            });
            for (view, answer) in remotes.iter_mut().zip(answers) {
                apply_probe(view, repo, answer)?;
                for url in repo.remotes().push_urls(&view.name)? {
                    let place = RemoteAddress::of_url(&url, repo.root());
                    if url == view.name || own.iter().any(|own| own.is_same(&place)) {
                        continue;
                    }
                    if let Ok(live) = repo.remotes().live_tips(&url, false, timeout) {
                        add_push_url_tips(view, repo, live)?;
                        push_urls.push((view.name.clone(), url));
                    } else {
                        unreachable_push_remotes.push(view.name.clone());
                    }
                }
            }
        }
        let places = configured.into_iter().flat_map(|one| one.fetch_places);
        Ok(Self {
            views: remotes,
            places: places.collect(),
            unreachable_push_remotes,
            push_urls,
            home,
        })
    }

    /// Lists each remote that answered the probe, as its name and the argument with which git can
    /// reach it again. That argument is the name itself, or one of the remote's push URLs.
    pub fn answered(&self) -> Vec<(String, String)> {
        let confirmed = (self.views.iter()).filter(|one| one.state == RemoteState::Confirmed);
        let by_name = confirmed.map(|one| (one.name.clone(), one.name.clone()));
        by_name.chain(self.push_urls.clone()).collect()
    }

    pub fn home(&self) -> Option<&RemoteView> {
        self.views.get(self.home?)
    }

    /// Finds the base branch. If `named` is given, it is either a branch of the home remote or
    /// `REMOTE/BRANCH`.
    pub fn base(&self, policy: &Repository, named: Option<&str>) -> Option<RemoteBase<'_>> {
        fn on<'a>(remote: &'a RemoteView, branch: &str) -> Option<RemoteBase<'a>> {
            Some(RemoteBase {
                commit: remote.last_known(branch)?,
                branch: branch.to_owned(),
                remote,
            })
        }
        let Some(named) = named.map(short_name) else {
            return on(self.home()?, &base_branch(self.home()?, policy)?);
        };
        let mut remotes = self.views.iter();
        remotes
            .find_map(|one| on(one, named.strip_prefix(&one.name)?.strip_prefix('/')?))
            .or_else(|| on(self.home()?, named))
    }

    /// Whether a branch is meant to be permanent: a policy protects it or names it as the base, it
    /// is a remote's default branch, or it is called `main` or `master`.
    pub fn protects(&self, policies: &[Repository], branch: &str) -> bool {
        let spellings = || {
            let tracked = self.views.iter().map(|remote| remote.label_of(branch));
            tracked.chain([branch.to_owned()])
        };
        let by_policy = |policy: &Repository| {
            let base = policy.base.as_deref().map(short_name);
            base.is_some_and(|base| spellings().any(|name| name == base))
                || policy.protected.as_ref().is_some_and(|patterns| {
                    patterns.matches_branch(branch)
                        || spellings().any(|name| patterns.written().contains(&name.as_str()))
                })
        };
        let is_default = |one: &RemoteView| one.tips.default_branch.as_deref() == Some(branch);
        USUAL_BASES.contains(&branch)
            || self.views.iter().any(is_default)
            || policies.iter().any(by_policy)
    }
}

/// Updates `view` with the remote's answer to the probe, or marks the remote as unreachable.
fn apply_probe(view: &mut RemoteView, repo: &Repo, answer: git::Result<Tips>) -> git::Result<()> {
    match answer {
        Ok(live) => {
            // The probe lists only branches and tags. The other tracked refs were not confirmed, so
            // they no longer prove that the remote has their commits.
            view.tips.others.clear();
            super::remotes::confirm(view, repo, live)?;
        }
        Err(error) => view.state = RemoteState::Unreachable(error.to_string()),
    }
    Ok(())
}

/// Adds the commits and tags found at a push URL, because work that is there is backed up. Its
/// branches are not recorded as the remote's branches, so none of them can become the base.
fn add_push_url_tips(view: &mut RemoteView, repo: &Repo, live: Tips) -> git::Result<()> {
    for id in live.branches.into_values() {
        view.tips.others.extend(repo.store().local_commit(id)?);
    }
    for (tag, id) in live.tags {
        if let Some(commit) = repo.store().local_commit(id)? {
            view.tips.tags.entry(tag).or_insert(commit);
        }
    }
    Ok(())
}
