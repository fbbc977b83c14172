//! Builds the run for `gate --policy-from base`, which serves CI jobs that provide no event.
//!
//! The base is never guessed, and a plain name never selects a local branch or a tag in place of
//! the remote's branch, because anyone who can push a branch could create those. Only in a clone
//! with no remote does a plain name mean a local branch.

use std::rc::Rc;

use super::ci::checkout::{TIME_TO_ASK, before_closeout, fetching};
use super::ci::{self, Event, ProposedBase, parse_id};
use super::github_actions;
use crate::checks::{Kind, Step};
use crate::engine::{PolicyFrom, PolicySource, Run};
use crate::git::{self, ObjectId, Repo};
use crate::model::request::Request;
use crate::model::vocabulary::{Effect, Freshness};
use crate::policy::file::PolicyFile;
use crate::policy::reader::MAX_FILE_BYTES;
use crate::policy::{FILE_NAME, Repository};
use crate::revision::{Candidate, Destination, RemoteResolver, RemoteView};
use crate::support::text::shell_word;

/// Builds a run that checks `target` with the policy of its base.
pub fn run(mut request: Request, target: &str) -> Run {
    // A job for a plain branch has no target branch, so it passes an empty variable to `--base`.
    let named = request.base.take().filter(|name| !name.is_empty());
    let base_flag = (named.iter()).map(|name| format!(" --base {}", shell_word(name)));
    request.rerun_flags = format!(" --policy-from base{}", String::from_iter(base_flag));
    prepare(&request, target, named.as_deref())
        .unwrap_or_else(|error| Run::new(request, Err(error)))
}

fn prepare(request: &Request, target: &str, named: Option<&str>) -> git::Result<Run> {
    let repo = Rc::new(Repo::discover()?);
    let (head, reference) = repo.refs().resolve(target)?;
    let home = RemoteResolver::without_safeguards(request, &Destination::Configured)
        .home_view(&repo, &Repository::default())?;
    let home = home.as_deref();
    let known_default = home.and_then(|home| home.tips.default_branch.clone());
    let against = |base: ProposedBase, default_branch| {
        // HEAD is detached even in a job for the base branch itself, so that case is recognised by
        // comparing commits.
        let tracked = home.map(|home| {
            repo.refs()
                .find_ref(&repo.remotes().tracking_ref(&home.name, &base.branch))
        });
        let is_base = tracked.transpose()?.flatten() == Some(head);
        let own = is_base.then(|| format!("refs/heads/{}", base.branch));
        let event = Event {
            base: Some(base),
            default_branch,
            if_stale: Some(Effect::Warn),
            ..Event::about(reference.clone().or(own).as_deref().unwrap_or(target), head)
        };
        let forge = github_actions::forge();
        git::Result::Ok(ci::run(
            request.clone(),
            Some(&event),
            PolicyFrom::Base,
            forge,
        ))
    };
    if let Some(name) = named {
        return against(base_named(&repo, home, name)?, known_default);
    }
    let asked = || {
        let home = home.filter(|_| request.freshness != Freshness::Cached)?;
        (repo
            .remotes()
            .live_tips(&home.name, false, TIME_TO_ASK)
            .ok()?)
        .default_branch
    };
    let Some((home, default)) = home.zip(known_default.or_else(asked)) else {
        return Ok(without_base(request, &repo, home, target));
    };
    let job = against(ProposedBase::new(&default, None), Some(default.clone()))?;
    let repo = repo.reopen()?;
    // The policy on the default branch may name another branch as the base.
    let tip = repo
        .refs()
        .find_ref(&repo.remotes().tracking_ref(&home.name, &default))?;
    let declared = tip.map(|tip| declared_base(&repo, tip));
    let declared = declared.transpose()?.flatten();
    let base = declared.map(|name| base_named(&repo, Some(home), &name));
    match base.transpose()?.filter(|base| base.branch != default) {
        Some(base) => {
            let mut other = against(base, Some(default))?;
            other.has_fetched |= job.has_fetched;
            Ok(other)
        }
        None => Ok(job),
    }
}

/// Resolves the name of a base. A plain name means a branch of the remote. A tag or a local ref has
/// to be written with a prefix, such as `tags/v1`.
fn base_named(repo: &Repo, home: Option<&RemoteView>, name: &str) -> git::Result<ProposedBase> {
    if let Some(id) = parse_id(name) {
        return Ok(ProposedBase::new(&git::short(id), Some(id)));
    }
    let resolved = || match repo.refs().resolve(name) {
        Err(git::Error::BadRevision(_))
            if repo.history().is_shallow() && name.contains(['^', '~']) =>
        {
            Err(git::Error::NotInCheckout(format!("the base {name}")))
        }
        found => found.map(|(id, _)| ProposedBase::new(name, Some(id))),
    };
    if name == "HEAD" || name.contains(['^', '~', ':', '{']) {
        return resolved();
    }
    let tracked = name.strip_prefix("refs/remotes/").unwrap_or(name);
    for remote in repo.remotes().all() {
        if let Some(branch) = tracked.strip_prefix(&format!("{}/", remote.name)) {
            return Ok(ProposedBase {
                remote: Some(remote.name),
                ..ProposedBase::new(branch, None)
            });
        }
    }
    let branch = name.strip_prefix("refs/heads/").unwrap_or(name);
    let is_spelled_out = ["refs/", "heads/", "tags/"]
        .iter()
        .any(|start| branch.starts_with(start));
    let is_abbreviation = matches!(repo.refs().resolve(name), Ok((_, None)));
    if is_spelled_out || is_abbreviation {
        return resolved();
    }
    let local = || {
        repo.refs()
            .resolve(&format!("refs/heads/{branch}"))
            .map(|(id, _)| id)
    };
    Ok(ProposedBase::new(
        branch,
        home.is_none().then(local).transpose()?,
    ))
}

/// The `base` that the policy in `commit` sets, if that policy exists and is valid.
fn declared_base(repo: &Repo, commit: ObjectId) -> git::Result<Option<String>> {
    let content = repo
        .history()
        .committed_file(commit, FILE_NAME, MAX_FILE_BYTES)?;
    let policy = content.and_then(|bytes| PolicyFile::<Kind>::new(FILE_NAME, bytes).policy.ok());
    Ok(policy.and_then(|policy| policy.repository.base.clone()))
}

/// Builds a run that reports that the default branch is unknown, and says how to fix the job.
fn without_base(
    request: &Request,
    repo: &Rc<Repo>,
    home: Option<&RemoteView>,
    target: &str,
) -> Run {
    let missing = git::Error::NotInCheckout("the name of the default branch".to_owned());
    let completion = home.map_or(Step::say("name the base with --base"), |home| {
        let all = format!(
            "+refs/heads/*:{}",
            repo.remotes().tracking_ref(&home.name, "*")
        );
        let deepening = if repo.history().is_shallow() {
            "--unshallow "
        } else {
            ""
        };
        let set_head = format!("remote set-head {} --auto", shell_word(&home.name));
        before_closeout([fetching(deepening, &home.name, &[all]), set_head])
            .then("; or name the base with --base")
    });
    let candidate = Candidate::new(repo.clone(), target, Err(missing));
    let mut request = request.clone();
    ci::advise_completion(&mut request, &candidate, &completion);
    Run {
        policy: PolicySource::Committed {
            from: PolicyFrom::Base,
            trusts_base_commands: false,
        },
        ..Run::new(request, Ok(vec![candidate]))
    }
}
