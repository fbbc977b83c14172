//! Secrets on their way to people who should not have them.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use crate::checks::pass::{ChangeRule, File, Hits, Scope};
use crate::checks::{Answer, Draft, GitContext, Step, Versions};
use crate::git::{self, ByteSlice, Change, ObjectId, Place, Store};
use crate::model::codes::Code;
use crate::model::vocabulary::{Effect, Visibility};
use crate::support::secrets::{self, Exposure, Form, MAX_SEARCHED_BYTES};

type Fingerprints = HashSet<u64>;

pub enum Hit {
    /// Those that the file's previous version does not hold.
    Secrets(Vec<Exposure>),
    TooLarge,
}

#[derive(Default)]
pub struct Credentials {
    /// For a commit, the secrets of the files that it changes or removes.
    replaced: HashMap<ObjectId, Fingerprints>,
}

impl ChangeRule for Credentials {
    type Hit = Hit;

    fn scope(context: &GitContext<'_>) -> Scope {
        match (is_private(context) || context.target.builds_on_private_history())
            && leaves_home(context)
        {
            true => Scope::Sent,
            false => Scope::Range,
        }
    }

    fn inspect(file: &File<'_>) -> git::Result<Option<Hit>> {
        let change = file.change;
        if !change.kind.is_regular_file() {
            return Ok(None);
        }
        let Some(content) = file.bytes(MAX_SEARCHED_BYTES)? else {
            return Ok(Some(Hit::TooLarge));
        };
        let mut found = secrets::search(&change.path.to_str_lossy(), content);
        if let Some(previous) = change.previous.filter(|_| !found.is_empty()) {
            let old = fingerprints(file.store, &change.path, previous);
            found.retain(|one| !old.contains(&one.fingerprint));
        }
        Ok((!found.is_empty()).then_some(Hit::Secrets(found)))
    }

    fn report(
        &mut self,
        context: &GitContext<'_>,
        hits: Hits<'_, Hit>,
        answer: &mut Answer,
    ) -> git::Result<()> {
        let stays_private = is_private(context) && !leaves_home(context);
        let (mut reported, mut too_large) = (HashSet::new(), HashSet::new());
        for (change, hit) in hits.iter() {
            let is_old = || context.is_reused(change) && !leaves_home(context);
            let found = match hit {
                Ok(Hit::Secrets(found)) => found,
                Ok(Hit::TooLarge) => {
                    too_large.insert(change.id);
                    continue;
                }
                // It could only have warned.
                Err(_) if stays_private || is_old() => continue,
                Err(error) => return Err(error),
            };
            let old = self.held_before(context, change)?;
            let excused = excused_at_tip(context, change)?;
            let mut removal = None;
            for one in found {
                // Among those who may read it, a chosen password in a settings file is the owner's affair.
                let is_tolerated =
                    stays_private && one.is_in_credential_file && one.form == Form::Password;
                if is_tolerated || old.contains(&one.fingerprint) {
                    continue;
                }
                let is_excused = one.is_excused || excused.contains(&one.fingerprint);
                let cause = (!one.is_in_credential_file).then_some(one.fingerprint);
                if !reported.insert((&change.path, cause, is_excused)) {
                    continue;
                }
                let removal = match &removal {
                    Some(removal) => removal,
                    None => removal.insert(context.out_of_history(change, Versions::All)?),
                };
                let mut draft = finding(context, change, one, removal.clone());
                draft.is_allowed_in_place = is_excused;
                answer.add(context.place(draft, change, answer)?);
            }
        }
        if !too_large.is_empty() {
            answer.fact("blobs_too_large_to_search", too_large.len());
        }
        Ok(())
    }
}

impl Credentials {
    /// The secrets that a change only takes over: from any parent's version of the file, from a
    /// file that they moved out of, or from a file of the base that it copies.
    fn held_before(
        &mut self,
        context: &GitContext<'_>,
        change: &Change,
    ) -> git::Result<Fingerprints> {
        let (repo, mut old) = (&context.target.repo, Fingerprints::new());
        let (Some(commit), store) = (change.commit, repo.store()) else {
            return Ok(old);
        };
        let replaced = match self.replaced.entry(commit) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let (tree, mut found) = (repo.tree_of(commit)?, Fingerprints::new());
                for parent in &repo.commit(commit)?.parents {
                    // What cannot be read excuses nothing.
                    let gone = repo
                        .tree_of(*parent)
                        .and_then(|before| store.changes(before, &[tree]));
                    for file in gone.iter().flat_map(|gone| &gone.list) {
                        found.extend(fingerprints(store, &file.path, file.id));
                    }
                }
                unknown.insert(found)
            }
        };
        old.extend(replaced.iter());
        if !leaves_home(context) && context.is_reused(change) {
            for tree in context.target.starting_trees()? {
                let files = store.changes(tree, &[])?.list;
                for same in files.iter().filter(|file| file.id == change.id) {
                    old.extend(fingerprints(store, &same.path, same.id));
                }
            }
        }
        Ok(old)
    }
}

/// An allowance may come in a later commit than the value that it is about.
fn excused_at_tip(context: &GitContext<'_>, change: &Change) -> git::Result<Fingerprints> {
    let later = context.at_tip(&change.path)?.filter(|id| *id != change.id);
    let store = context.target.repo.store();
    let found = later
        .into_iter()
        .flat_map(|id| exposures(store, &change.path, id));
    Ok(found
        .filter(|one| one.is_excused)
        .map(|one| one.fingerprint)
        .collect())
}

/// None for a blob that is too large or cannot be read.
fn exposures(store: &Store, path: &[u8], blob: ObjectId) -> Vec<Exposure> {
    let fits = store
        .size(blob)
        .is_ok_and(|size| size <= MAX_SEARCHED_BYTES);
    let content = fits.then(|| store.blob(blob).ok()).flatten();
    secrets::search(&path.to_str_lossy(), &content.unwrap_or_default())
}

fn fingerprints(store: &Store, path: &[u8], blob: ObjectId) -> Fingerprints {
    let found = exposures(store, path, blob);
    found.iter().map(|one| one.fingerprint).collect()
}

fn finding(context: &GitContext<'_>, change: &Change, one: &Exposure, removal: Step) -> Draft {
    let (code, readers, at_most) = match context.visibility() {
        Some(Visibility::Public) => (
            Code::PublicExposureConflict,
            "the repository is public",
            Effect::Block,
        ),
        Some(_) if !leaves_home(context) => (
            Code::SecretExposed,
            "everyone with a clone can read it",
            Effect::Warn,
        ),
        _ => (
            Code::VisibilityUnknown,
            "it is not known who can read the destination",
            Effect::Block,
        ),
    };
    let code = if one.is_in_credential_file {
        code
    } else {
        Code::SecretExposed
    };
    let mut next = Step::say("revoke it, and ").append(removal);
    if code == Code::SecretExposed {
        next = next.then("; or, if it is harmless, put closeout:allow on its line");
    } else if context.visibility().is_none() {
        next = next
            .then("; or, if it belongs here, declare `visibility` or an exception in the policy");
    }
    let message = format!(
        "{} holds {} on line {}, and {readers}",
        change.path,
        one.describe(),
        one.line
    );
    let mut draft = Draft::new(code, message, next)
        .line(one.line)
        .evidence("issuer", one.issuer)
        .at_most(at_most);
    // An exception for a fixture holds whichever of the codes its secret is reported under.
    let other = match code {
        Code::SecretExposed if one.form == Form::Token && !one.is_in_credential_file => {
            return draft;
        }
        Code::SecretExposed => Code::PublicExposureConflict,
        _ => Code::SecretExposed,
    };
    draft.excused_by = context.policy.exceptions.iter().position(|exception| {
        exception.is_for(other, Some(&change.path)) && !exception.has_expired(context.request.now)
    });
    draft
}

fn is_private(context: &GitContext<'_>) -> bool {
    context.visibility() > Some(Visibility::Public)
}

/// Whether a push goes anywhere but to the repository whose visibility was declared.
fn leaves_home(context: &GitContext<'_>) -> bool {
    let Some(url) = &context.target.announced_url else {
        return false;
    };
    let repo = &context.target.repo;
    let goes_home = context.target.surely_goes_home(&context.policy.repository);
    let Some(identity) = &context.policy.repository.identity else {
        return !goes_home;
    };
    let identity = Place::of_identity(&identity.value, repo.root());
    let has_identity = repo
        .remotes()
        .iter()
        .any(|remote| remote.fetches_from(&identity));
    !(identity.is_same(&Place::of_url(url, repo.root())) || has_identity && goes_home)
}
