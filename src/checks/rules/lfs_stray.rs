//! Git LFS pointers that no rule covers, so that a checkout gets the pointer and not the file.

use std::collections::HashSet;

use super::lfs::{INSTALL, is_covered};
use crate::checks::offenders::Offence;
use crate::checks::pass::File;
use crate::checks::{Answer, Draft, GitContext, Step};
use crate::git::{self, Change, LfsPointer};
use crate::model::codes::Code;
use crate::support::text::shell_bytes;

/// The pointer that a file is. Text that merely quotes one is none.
pub fn pointer_in(file: &File<'_>) -> git::Result<Option<LfsPointer>> {
    if !file.change.kind.is_regular_file() {
        return Ok(None);
    }
    let pointer = file
        .bytes(LfsPointer::MAX_BYTES)?
        .and_then(LfsPointer::parse);
    let is_digest = |hex: &str| hex.len() == 64 && hex.bytes().all(|b| b.is_ascii_hexdigit());
    Ok(pointer.filter(|pointer| is_digest(&pointer.sha256)))
}

/// The rule for sizes reports a file that cannot be read.
pub fn is_stray(file: &File<'_>) -> git::Result<bool> {
    Ok(matches!(pointer_in(file), Ok(Some(_))) && !is_covered(file)?)
}

/// Reports those that are still stray at the tip.
pub fn report(
    context: &GitContext<'_>,
    strays: Vec<&Change>,
    answer: &mut Answer,
) -> git::Result<()> {
    if strays.is_empty() || context.target.tree()?.is_none() {
        return Ok(());
    }
    let suspects = HashSet::<_>::from_iter(strays.iter().map(|one| (&one.path, one.id)));
    let mut at_tip = HashSet::new();
    for file in &context.target.whole_tree()?.list {
        if suspects.contains(&(&file.path, file.id)) && !is_covered(&context.file(file))? {
            at_tip.insert((&file.path, file.id));
        }
    }
    let strays = strays
        .into_iter()
        .filter(|one| at_tip.remove(&(&one.path, one.id)));
    let offences = strays.map(|change| {
        let message = format!(
            "{} is a Git LFS pointer that no LFS rule covers",
            change.path
        );
        let draft = Draft::new(Code::LfsPointerStray, message, tracking(context, &[change]));
        Offence::new(
            change,
            draft.detail("A checkout gets the pointer, not the file."),
        )
    });
    let what = "are Git LFS pointers that no LFS rule covers";
    context.add_by_cause(answer, offences.collect(), what, |group| {
        Ok(Some(tracking(context, &group.changes)))
    })
}

fn tracking(context: &GitContext<'_>, files: &[&Change]) -> Step {
    // Without a slash, a name would be matched in every folder.
    let anchored = |file: &&Change| {
        if file.path.contains(&b'/') {
            shell_bytes(&file.path)
        } else {
            shell_bytes(&[b"/", file.path.as_slice()].concat())
        }
    };
    let paths = Vec::from_iter(files.iter().map(anchored)).join(" ");
    let commands = Step::default()
        .git(INSTALL)
        .git_at_top(format!("lfs track --filename -- {paths}"))
        .git_at_top("add .gitattributes");
    let commands = if files.iter().all(|file| context.is_pending(file)) {
        commands
    } else {
        commands.git_at_top("commit -m 'Track files with Git LFS' -- .gitattributes")
    };
    context.workplace().step("add the rule: ", commands)
}
