//! Secrets on their way to people who should not have them.

mod finding;
mod versions;

use std::collections::HashSet;

use crate::checks::pass::{ChangeRule, ChangeScope, File, Hits};
use crate::checks::{Answer, GitContext};
use crate::git::{self, ByteSlice, Place};
use crate::model::vocabulary::Visibility;
use crate::support::secrets::{self, Exposure, Form, MAX_SEARCHED_BYTES};
use versions::{Replaced, excused_at_tip, fingerprints};

/// Past this, a file is a list of secrets, and the rest are counted.
const MAX_FINDINGS_A_FILE: usize = 100;

pub enum Hit {
    /// Those that the file's previous version does not hold.
    Secrets(Vec<Exposure>),
    TooLarge,
}

#[derive(Default)]
pub struct Credentials {
    replaced: Replaced,
}

impl ChangeRule for Credentials {
    type Hit = Hit;

    fn scope(context: &GitContext<'_>) -> ChangeScope {
        match (is_private(context) || context.target.builds_on_private_history())
            && leaves_home(context)
        {
            true => ChangeScope::Sent,
            false => ChangeScope::Range,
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
            let mut found = match hit {
                Ok(Hit::Secrets(found)) => Vec::from_iter(found),
                Ok(Hit::TooLarge) => {
                    too_large.insert(change.id);
                    continue;
                }
                Err(_) if context.is_reused(change) && !leaves_home(context) => continue,
                Err(error) => return Err(error),
            };
            // Among those who may read it, a chosen password in a file of settings is the owner's affair.
            found.retain(|one| {
                !(stays_private && one.is_in_credential_file && one.form == Form::Password)
            });
            self.replaced.keep_new(context, change, &mut found)?;
            let excused = excused_at_tip(context, change)?;
            let is_excused = |one: &Exposure| one.is_excused || excused.contains(&one.fingerprint);
            found.retain(|one| {
                // A credential file is one cause, however much it holds.
                let cause = (!one.is_in_credential_file).then_some(one.fingerprint);
                reported.insert((&change.path, cause, is_excused(one)))
            });
            if found.is_empty() {
                continue;
            }
            found.sort_by_key(|one| is_excused(one));
            let removal = finding::removal(context, hits.among, change, &found)?;
            for (number, one) in (1..=MAX_FINDINGS_A_FILE).zip(&found) {
                let mut draft = finding::draft(context, change, one, removal.clone());
                draft.is_allowed_in_place = is_excused(one);
                if number == MAX_FINDINGS_A_FILE && found.len() > number {
                    draft = draft.detail(format!("The file holds {} more.", found.len() - number));
                }
                answer.add(context.place(draft, change, answer)?);
            }
        }
        if !too_large.is_empty() {
            answer.fact("blobs_too_large_to_search", too_large.len());
        }
        Ok(())
    }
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
