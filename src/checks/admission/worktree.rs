//! Work in a worktree that its HEAD does not hold.

use crate::checks::{Answer, Draft, GitContext};
use crate::codes::Code;
use crate::git;
use crate::text;
use crate::vocabulary::Stage;

const EXAMPLES: usize = 5;

pub fn check(context: &GitContext<'_>, answer: &mut Answer) -> git::Result<()> {
    let target = context.target;
    let (true, Some(head)) = (
        target.is_worktree && target.stage != Stage::Push,
        target.commit(),
    ) else {
        return Ok(());
    };
    if let Some(command) = target.repo.operation_in_progress()? {
        let next = match command {
            "bisect" => "end it: git bisect reset".to_owned(),
            _ => format!(
                "finish it with `git {command} --continue`, or undo it with `git {command} --abort`"
            ),
        };
        answer.add(Draft::new(
            Code::OperationInProgress,
            format!("git {command} is under way"),
            next,
        ));
    }

    let status = target.repo.status(head)?;
    let paths = status.paths();
    answer.fact("dirty_paths", paths.len());
    if paths.is_empty() {
        return Ok(());
    }
    let kinds = [
        (status.staged.len(), "staged"),
        (status.modified.len(), "changed"),
        (status.untracked.len(), "untracked"),
    ];
    let counts = kinds.iter().filter(|(count, _)| *count > 0);
    let counts: Vec<_> = counts
        .map(|(count, kind)| format!("{count} {kind}"))
        .collect();
    let mut examples: Vec<_> = paths
        .iter()
        .take(EXAMPLES)
        .map(|path| text::plain(&path.to_string()))
        .collect();
    if paths.len() > EXAMPLES {
        examples.push(format!("and {} more", paths.len() - EXAMPLES));
    }
    let draft = Draft::new(
        Code::DirtyWorktree,
        format!("the worktree has uncommitted work: {}", counts.join(", ")),
        "commit, stash or ignore it; to judge the commit alone, add --target HEAD",
    );
    answer.add(draft.detail(examples.join(", ")));
    Ok(())
}
