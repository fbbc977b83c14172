//! Every remote of a repository at once, for a look at all of its branches.

use std::time::Duration;

use super::base::{USUAL_BASES, base_branch};
use super::remotes::home_remote;
use super::{RemoteState, RemoteView, short_name};
use crate::git::{self, ObjectId, Place, Repo, Tips};
use crate::policy::Repository;
use crate::support::parallel;

pub struct AllRemotes {
    pub views: Vec<RemoteView>,
    pub places: Vec<Place>,
    /// The remotes that are pushed to at another URL, which did not answer the probe.
    pub silent_push_targets: Vec<String>,
    /// The push URLs that answered, each after its remote's name. A URL may hold a password.
    push_urls: Vec<(String, String)>,
    home: Option<usize>,
}

/// A branch of a remote. One that exists only here saves nobody's work, so it is never the base.
pub struct RemoteBase<'a> {
    pub remote: &'a RemoteView,
    pub branch: String,
    pub commit: ObjectId,
}

impl RemoteBase<'_> {
    pub fn label(&self) -> String {
        self.remote.label_of(&self.branch)
    }

    /// The remote was asked, and did not confirm that the base is at this commit.
    pub fn is_in_doubt(&self) -> bool {
        matches!(self.remote.state, RemoteState::Unreachable(_))
            || self.remote.unfetched.contains(&self.branch)
    }
}

impl AllRemotes {
    /// With `probe`, the remotes are asked side by side, and have that long to answer.
    pub fn of(repo: &Repo, policy: &Repository, probe: Option<Duration>) -> git::Result<Self> {
        let own = [repo.root(), repo.git_dir()];
        let own = own.map(|folder| Place::of_url(&folder.to_string_lossy(), repo.root()));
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
        let (mut push_urls, mut silent_push_targets) = (Vec::new(), Vec::new());
        if let Some(timeout) = probe {
            let shared = repo.share();
            let answers = parallel::map(vec![(); configured.len()], &configured, |(), remote| {
                shared
                    .open()?
                    .remotes()
                    .live_tips(&remote.name, false, timeout)
            });
            for (view, answer) in remotes.iter_mut().zip(answers) {
                take_in(view, repo, answer)?;
                for url in repo.remotes().push_urls(&view.name)? {
                    let place = Place::of_url(&url, repo.root());
                    if url == view.name || own.iter().any(|own| own.is_same(&place)) {
                        continue;
                    }
                    if let Ok(live) = repo.remotes().live_tips(&url, false, timeout) {
                        take_in_pushed(view, repo, live)?;
                        push_urls.push((view.name.clone(), url));
                    } else {
                        silent_push_targets.push(view.name.clone());
                    }
                }
            }
        }
        let places = configured.into_iter().flat_map(|one| one.fetch_places);
        Ok(Self {
            views: remotes,
            places: places.collect(),
            silent_push_targets,
            push_urls,
            home,
        })
    }

    /// The name of each remote that answered the probe, and what to give git to ask it again: that
    /// name, or one of its push URLs.
    pub fn answered(&self) -> Vec<(String, String)> {
        let confirmed = (self.views.iter()).filter(|one| one.state == RemoteState::Confirmed);
        let by_name = confirmed.map(|one| (one.name.clone(), one.name.clone()));
        by_name.chain(self.push_urls.clone()).collect()
    }

    pub fn home(&self) -> Option<&RemoteView> {
        self.views.get(self.home?)
    }

    /// `named` is a branch of the home remote, or `REMOTE/BRANCH`.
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

    /// Whether a branch is meant to last: by a policy, or as what a remote or custom makes a base.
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

fn take_in(view: &mut RemoteView, repo: &Repo, answer: git::Result<Tips>) -> git::Result<()> {
    match answer {
        Ok(live) => {
            // The remote was not asked about these, so they prove nothing now.
            view.tips.others.clear();
            super::remotes::confirm(view, repo, live)?;
        }
        Err(error) => view.state = RemoteState::Unreachable(error.to_string()),
    }
    Ok(())
}

/// What a push URL holds is saved, but its branches are not the remote's, so none becomes the base.
fn take_in_pushed(view: &mut RemoteView, repo: &Repo, live: Tips) -> git::Result<()> {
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
