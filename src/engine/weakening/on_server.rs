//! A push that lowers the bar for the pushes after it.

use super::{Judged, listed};
use crate::checks::{Draft, Policy};
use crate::model::codes::Code;
use crate::policy::{FILE_NAME, loosening};
use crate::revision::Reception;
use crate::support::secrets;

const MAX_LINES: usize = 20;

pub fn lowered(judged: &Judged<'_>, reception: &Reception) -> Option<Draft> {
    let target = judged.target;
    let (branch, tip) = reception.default_branch()?;
    if !reception.decides_policy(&target.reference) {
        return None;
    }
    let before = judged.policies.last_valid(&target.repo, tip).ok()?;
    let after = match target.commit() {
        Some(commit) => judged.policy_in(commit)?,
        None => Policy::defaults().into(),
    };
    if before.source == after.source {
        return None;
    }
    let all = loosening::between(&before, &after, Some(branch));
    let all = Vec::from_iter(all.iter().map(|one| secrets::redact(&one.to_string())));
    let message = format!("this push has the policy on {branch} ask less of later pushes");
    let next = "restore what it asked, or have the policy's owner review this";
    let draft = Draft::new(Code::PolicyWeakened, message, next).path(FILE_NAME);
    (!all.is_empty()).then(|| listed(draft, &all, MAX_LINES).evidence("loosenings", all))
}
