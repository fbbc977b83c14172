//! Whether GitHub agrees with the visibility that the policy declares.

use crate::checks::{Answer, Draft, GitContext};
use crate::codes::Code;
use crate::git;

pub fn check(context: &GitContext<'_>, answer: &mut Answer) -> git::Result<()> {
    // A fork or a private copy carries the project's policy, but is not the project.
    let is_elsewhere = answer
        .drafts
        .iter()
        .any(|draft| draft.code == Code::RemoteMismatch);
    let (Some(declared), false) = (context.policy.repository.visibility, is_elsewhere) else {
        return Ok(());
    };
    if let Some(actual) = context.visibility().filter(|actual| *actual != declared) {
        answer.add(Draft::new(
            Code::VisibilityMismatch,
            format!(
                "the policy declares the repository {declared}, but GitHub says that it is {actual}"
            ),
            "change the repository's visibility, or correct `visibility` in the policy",
        ));
    }
    Ok(())
}
