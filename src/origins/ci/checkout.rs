//! Works out which commits and branches a CI event needs in the job's checkout. It fetches what is
//! missing, or gives the `git fetch` commands to add to the job.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use super::Event;
use crate::checks::{Draft, Step};
use crate::git::{self, Depth, ObjectId, Repo};
use crate::model::codes::Code;
use crate::model::request::Request;
use crate::model::vocabulary::{Effect, Freshness};
use crate::policy::Repository;
use crate::revision::{Candidate, DEEPENING, Proposal, RefUpdate, RemoteResolver, short_name};
use crate::support::text::shell_word;

pub const TIME_TO_ASK: Duration = Duration::from_secs(30);
/// Takes the place of the remote's name in a remote-tracking ref, when the remote is only a URL.
const OTHER_PROJECT: &str = "target-project";

/// A CI job's clone, together with the event that is to be checked in it.
pub struct Checkout<'a> {
    repo: Rc<Repo>,
    event: &'a Event,
    home: Option<String>,
    tracked: Option<TrackedBranch>,
}

/// A base or default branch whose tip the event does not name, so that the tip has to be read from
/// a remote-tracking ref.
struct TrackedBranch {
    remote: String,
    branch: String,
    reference: String,
    /// Whether the policy that checks the event is read from this branch.
    supplies_policy: bool,
}

impl TrackedBranch {
    fn refspec(&self) -> String {
        format!("+refs/heads/{}:{}", self.branch, self.reference)
    }
}

/// The refspecs to fetch, by the name or URL of the remote to fetch them from.
type Fetches = BTreeMap<String, Vec<String>>;

impl<'a> Checkout<'a> {
    pub fn new(
        repo: Rc<Repo>,
        event: &'a Event,
        request: &Request,
        resolver: &RemoteResolver<'_>,
    ) -> git::Result<Self> {
        let home = resolver.home_view(&repo, &Repository::default())?;
        let home = home.map(|view| view.name.clone());
        let (remote, branch) = match &event.base {
            Some(base) => (
                base.remote.as_ref().or(home.as_ref()),
                base.commit.is_none().then_some(&base.branch),
            ),
            None => (home.as_ref(), event.default_branch.as_ref()),
        };
        let tracked = remote.zip(branch).map(|(remote, branch)| {
            let is_named = repo
                .remotes()
                .all()
                .iter()
                .any(|known| known.name == *remote);
            let is_own = event.base.is_none() && event.branch.as_ref() == Some(branch);
            TrackedBranch {
                remote: remote.clone(),
                branch: branch.clone(),
                reference: repo
                    .remotes()
                    .tracking_ref(if is_named { remote } else { OTHER_PROJECT }, branch),
                supplies_policy: request.base.is_none() && !is_own,
            }
        });
        Ok(Self {
            repo,
            event,
            home,
            tracked,
        })
    }

    fn tracked_tip(&self) -> git::Result<Option<ObjectId>> {
        let tracked = self.tracked.as_ref();
        tracked.map_or(Ok(None), |tracked| {
            self.repo.refs().find_ref(&tracked.reference)
        })
    }

    /// Fails if the checkout lacks the base branch. The policy comes from the base, and a target
    /// must not fall back on its own policy when the base is missing.
    fn require_base(&self) -> git::Result<()> {
        let missing = match (&self.tracked, &self.event.base) {
            (Some(tracked), _) if tracked.supplies_policy && self.tracked_tip()?.is_none() => {
                format!("{} of {}", tracked.branch, tracked.remote)
            }
            (None, Some(base)) if base.commit.is_none() => base.branch.clone(),
            _ => return Ok(()),
        };
        Err(git::Error::NotInCheckout(format!("the branch {missing}")))
    }

    /// The event's head as a candidate. Its object is an error if the head or the base branch is
    /// missing from the checkout.
    pub fn candidate(&self) -> Candidate {
        let (repo, event, store) = (&self.repo, self.event, self.repo.store());
        let label = (event.branch.as_deref()).unwrap_or(short_name(&event.reference));
        let head = repo.history().require_commit(event.head, "head");
        let object = head.and_then(|id| self.require_base().and_then(|()| store.peel(id)));
        let unnamed = Candidate::new(repo.clone(), &event.reference, object.map(Some));
        let branch = (event.branch.as_ref()).map(|branch| format!("refs/heads/{branch}"));
        Candidate {
            label: label.to_owned(),
            local_ref: branch.or(unnamed.local_ref.clone()),
            update: (event.before.filter(|id| store.has(*id))).map(|before| RefUpdate {
                local_name: label.to_owned(),
                new: Some(event.head),
                remote_ref: event.reference.clone(),
                old: Some(before),
            }),
            proposal: self.proposal(),
            ..unnamed
        }
    }

    /// The base that the event proposes to merge into. The test merge's first parent is preferred,
    /// because the base commit in the event can be older than the one that was really merged.
    fn proposal(&self) -> Option<Proposal> {
        let (event, base) = (self.event, self.event.base.as_ref()?);
        let parents =
            (event.merge_commit).and_then(|id| self.repo.history().recorded_parents(id).ok());
        Some(Proposal {
            base_branch: short_name(&base.branch).to_owned(),
            base: match parents.as_deref() {
                Some([merged, head]) if *head == event.head => *merged,
                _ => base.commit.or_else(|| self.tracked_tip().ok()?)?,
            },
            merge_commit: event.merge_commit,
        })
    }

    /// The refspecs that fetch the head and the base: those of the two commits that `wants`
    /// selects, and the tracked branch if `with_branch` is set.
    fn fetches(&self, wants: impl Fn(ObjectId) -> bool, with_branch: bool) -> Fetches {
        let named = self.proposal().filter(|_| self.tracked.is_none());
        let commits = [Some(self.event.head), named.map(|proposal| proposal.base)];
        let commits = commits.into_iter().flatten().filter(|id| wants(*id));
        let commits = commits.filter_map(|id| Some((self.home.clone()?, id.to_string())));
        let branch = self.tracked.iter().filter(|_| with_branch);
        let mut fetches = Fetches::new();
        for (remote, refspec) in commits.chain(branch.map(|b| (b.remote.clone(), b.refspec()))) {
            fetches.entry(remote).or_default().push(refspec);
        }
        fetches
    }

    fn lacks(&self, commit: ObjectId) -> bool {
        !self.repo.store().has(commit)
    }

    /// Fetches the event's commits, and then deepens a shallow clone until it has their merge base.
    pub fn fetch(&mut self, resolver: &RemoteResolver<'_>) -> git::Result<()> {
        let Some(home) = self.home.clone() else {
            return Ok(());
        };
        let fetch = |repo: &Repo, fetches: &Fetches, depth| {
            (fetches.iter())
                .try_for_each(|(at, specs)| resolver.fetch_refspecs(repo, at, specs, depth))
        };
        let first = if self.repo.history().is_shallow() {
            Depth::TipsOnly
        } else {
            Depth::Unchanged
        };
        let is_due = self.event.if_stale.is_some() || self.tracked_tip()?.is_none();
        fetch(
            &self.repo,
            &self.fetches(|id| self.lacks(id), is_due),
            first,
        )?;
        let mut all = self.fetches(|_| true, true);
        if let Some(before) = self.event.before {
            let alone = Fetches::from([(home.clone(), vec![before.to_string()])]);
            // After a force push, the remote may no longer have the previous tip, so a failure to
            // fetch it is not an error.
            if !self.lacks(before) || fetch(&self.repo, &alone, first).is_ok() {
                all.entry(home).or_default().push(before.to_string());
            }
        }
        let branch = self.fetches(|_| false, true);
        for commits in DEEPENING {
            self.repo = Rc::new(self.repo.reopen()?);
            let target =
                resolver.resolve(&self.candidate(), &Repository::default(), Freshness::Cached);
            if !target.is_ok_and(|target| target.is_cut_off()) {
                return Ok(());
            }
            match fetch(&self.repo, &all, Depth::Deeper(commits)) {
                // The job may have created the head commit itself by merging, in which case the
                // remote does not have it. Deepen only the branch.
                Err(_) if !branch.is_empty() => fetch(&self.repo, &branch, Depth::Deeper(commits)),
                result => result,
            }?;
        }
        self.repo = Rc::new(self.repo.reopen()?);
        Ok(())
    }

    /// A next step with the `git fetch` commands that would complete this checkout. Returns `None`
    /// if the checkout is not shallow and lacks nothing.
    pub fn completion(&self) -> Option<Step> {
        let (home, is_shallow) = (self.home.as_ref()?, self.repo.history().is_shallow());
        let with_branch = is_shallow || !matches!(self.tracked_tip(), Ok(Some(_)));
        let mut fetches = self.fetches(|id| self.lacks(id), with_branch);
        let mut own = fetches.remove(home).unwrap_or_default();
        // Only on the default branch does the range start at the previous tip, which a force push
        // may have left out of the checkout.
        let is_default = self.event.branch == self.event.default_branch;
        let before = self.event.before.filter(|id| is_default && self.lacks(*id));
        own.extend(before.map(|id| id.to_string()));
        let deepening = if is_shallow { "--unshallow " } else { "" };
        let first = (is_shallow || !own.is_empty()).then(|| fetching(deepening, home, &own));
        let others = fetches.iter().map(|(at, specs)| fetching("", at, specs));
        let commands: Vec<_> = first.into_iter().chain(others).collect();
        (!commands.is_empty()).then(|| before_closeout(commands))
    }

    /// Returns a finding unless the remote confirms that the checkout's copy of the base branch is
    /// current. A workspace that is reused between jobs can contain an old copy, with an old
    /// policy.
    pub fn staleness(&self, effect: Effect) -> Option<Draft> {
        let tracked = self
            .tracked
            .as_ref()
            .filter(|tracked| tracked.supplies_policy)?;
        let (here, remote, branch) = (self.tracked_tip().ok()??, &tracked.remote, &tracked.branch);
        let message = match self.repo.remotes().live_tips(remote, false, TIME_TO_ASK) {
            Ok(tips) if tips.branches.get(branch) == Some(&here) => return None,
            Ok(_) => format!("{branch} of {remote} has moved since it was last fetched"),
            Err(error) => format!("{remote} did not confirm that {branch} is up to date: {error}"),
        };
        let next = before_closeout([fetching("", remote, &[tracked.refspec()])]);
        let draft = Draft::new(Code::CachedObservation, message, next);
        Some(draft.at_least(effect).at_most(effect))
    }
}

/// Formats a `git fetch` command for a shell, without the leading `git`.
pub fn fetching(options: &str, remote: &str, refspecs: &[String]) -> String {
    let words = refspecs.iter().map(|spec| format!(" {}", shell_word(spec)));
    let words: String = words.collect();
    format!("fetch {options}{}{words}", shell_word(remote))
}

/// A next step that tells the reader to add these git commands to the CI job.
pub fn before_closeout(git_commands: impl IntoIterator<Item = String>) -> Step {
    let step = Step::say("add this to the job, before closeout: ");
    (git_commands.into_iter().fold(step, Step::git)).then("; or run closeout with --freshness live")
}
