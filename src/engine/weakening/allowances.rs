//! Secrets that a target excuses for itself, by an allowance on their line.

use std::collections::{BTreeMap, HashSet};

use crate::checks::Draft;
use crate::git::ObjectId;
use crate::model::codes::Code;
use crate::model::receipt::Finding;
use crate::revision::Target;
use crate::support::{secrets, text};

const MAX_FILE_BYTES: u64 = 64 << 20;
const MAX_SHOWN: usize = 5;
const SECRET_CODES: [Code; 3] = [
    Code::SecretExposed,
    Code::PublicExposureConflict,
    Code::VisibilityUnknown,
];

/// One finding for each file that has an allowance which the base's copy lacks.
pub fn added(target: &Target, excepted: &[Finding]) -> Vec<Draft> {
    let mut versions = BTreeMap::<_, Vec<&Finding>>::new();
    let is_secret = |one: &&Finding| {
        one.repository.is_none()
            && one
                .known_code()
                .is_some_and(|code| SECRET_CODES.contains(&code))
    };
    for finding in excepted.iter().filter(is_secret) {
        let commit = finding.commit.as_ref().and_then(|id| id.parse().ok());
        if let Some(version) = finding.path.as_deref().zip(commit.or(target.commit())) {
            versions.entry(version).or_default().push(finding);
        }
    }
    let mut files = BTreeMap::<_, Vec<&Finding>>::new();
    for ((path, commit), findings) in versions {
        let new = newly_allowed(target, path, commit, findings);
        files.entry(path).or_default().extend(new);
    }
    let drafts = files.into_iter().filter_map(|(path, findings)| {
        let line = findings.first()?.line;
        let message = format!("{path} excuses {} by a new allowance", text::count(findings.len(), "secret"));
        let next = "if it is real, revoke it and take it out of the commits; if not, have the policy's owner review the allowance";
        let hidden = |one: &&Finding| format!("{} {}: {}", one.convergence, one.code, one.message);
        let hidden = Vec::from_iter(findings.iter().map(hidden));
        let draft = Draft::new(Code::PolicyWeakened, message.clone(), next).path(path).line(line);
        let draft = super::listed(draft.detail("Without it, this would be found:"), &hidden, MAX_SHOWN);
        Some(draft.evidence("loosenings", vec![message]).evidence("base_would_find", hidden))
    });
    drafts.collect()
}

fn newly_allowed<'f>(
    target: &Target,
    path: &str,
    commit: ObjectId,
    mut findings: Vec<&'f Finding>,
) -> Vec<&'f Finding> {
    let (repo, base) = (&target.repo, target.base_commit());
    let text_in = |commit| {
        let content = repo.committed_file(commit, path, MAX_FILE_BYTES).ok()??;
        Some(text::decode_lossy(&content.ok()?))
    };
    // With no base, or in a commit that the base has, nothing is this target's doing.
    let Some(base) = base.filter(|base| !matches!(repo.is_reachable(commit, &[*base]), Ok(true)))
    else {
        return Vec::new();
    };
    let (then, now) = (
        text_in(base).unwrap_or_default(),
        text_in(commit).unwrap_or_default(),
    );
    let known = HashSet::<_>::from_iter(then.lines().map(str::trim));
    let lines = Vec::from_iter(now.lines().map(str::trim));
    findings.retain(|finding| {
        let line = finding
            .line
            .and_then(|number| lines.get(number.checked_sub(1)?));
        line.is_some_and(|line| secrets::has_allowance(line.as_bytes()) && !known.contains(line))
    });
    findings
}
