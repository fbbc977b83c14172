//! Detects an outdated test merge. GitHub may keep a pull request's test merge after its base
//! branch is changed, and using that merge would apply the old base's policy and range.

use crate::git::{ObjectId, Repo};

/// Whether `merge` was made with `named`, the base commit that the event names, or with a later
/// commit of `branch`. If the checkout lacks the history to tell, the merge is trusted unless this
/// is the event that changed the base.
pub fn is_into(merge: ObjectId, branch: &str, named: ObjectId, is_retargeted: bool) -> bool {
    by_history(merge, branch, named).unwrap_or(!is_retargeted)
}

fn by_history(merge: ObjectId, branch: &str, named: ObjectId) -> Option<bool> {
    let repo = Repo::discover().ok()?;
    let merged = *repo.history().recorded_parents(merge).ok()?.first()?;
    if merged == named {
        return Some(true);
    }
    let tip = repo
        .refs()
        .find_ref(&repo.remotes().tracking_ref("origin", branch))
        .ok()??;
    if repo.history().is_shallow() {
        return (tip == named).then_some(false);
    }
    let holds = |tip, commit| repo.history().is_reachable(commit, &[tip]).ok();
    // The merge is outdated if it was made before `named`. That test applies only while the base
    // branch still contains `named`, which it may not after being rewritten.
    let is_older = repo.store().has(named) && holds(tip, named)? && !holds(merged, named)?;
    Some(holds(tip, merged)? && !is_older)
}
