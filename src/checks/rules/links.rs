//! Reports symbolic links that point outside the repository, and so work only on their author's
//! machine.

use std::collections::HashSet;

use crate::checks::offenders::Offence;
use crate::checks::pass::{ChangeRule, File, Hits};
use crate::checks::{Answer, GitContext};
use crate::git::{self, BString, ByteSlice, EntryKind};
use crate::model::codes::Code;
use crate::support::text::redact_and_shorten;

/// No operating system creates a link with a longer target.
const MAX_TARGET_BYTES: u64 = 4096;

#[derive(Default)]
pub struct Links;

impl ChangeRule for Links {
    /// The link's target.
    type Hit = BString;

    fn inspect(file: &File<'_>) -> git::Result<Option<BString>> {
        if file.change.kind != EntryKind::Symlink {
            return Ok(None);
        }
        let target = file.bytes(MAX_TARGET_BYTES)?;
        Ok(target
            .filter(|target| leaves(&file.change.path, target))
            .map(Into::into))
    }

    fn report(
        &mut self,
        context: &GitContext<'_>,
        hits: Hits<'_, BString>,
        answer: &mut Answer,
    ) -> git::Result<()> {
        let (mut offences, mut seen) = (Vec::new(), HashSet::new());
        for (change, target) in hits.iter() {
            if !context.trees().is_at_tip(change)? || !seen.insert(&change.path) {
                continue;
            }
            let target = target?.to_str_lossy();
            let target = redact_and_shorten(&target, 200);
            let message = format!("{} links to {target}, outside the repository", change.path);
            let mut draft = context
                .fixes()
                .untracking(Code::LinkLeavesTree, message, change);
            draft.next = draft
                .next
                .then(", or make it a relative link inside the tree");
            offences.push(Offence::new(change, draft));
        }
        context.add_offences(
            answer,
            offences,
            "link to outside the repository",
            |group| context.fixes().untrack_all(group).map(Some),
        )
    }
}

fn leaves(link: &[u8], target: &[u8]) -> bool {
    let is_absolute = matches!(target, [b'/' | b'\\', ..] | [_, b':', b'/' | b'\\', ..]);
    let step = |depth: usize, name: &[u8]| match name {
        b".." => depth.checked_sub(1),
        b"." | b"" => Some(depth),
        _ => Some(depth + 1),
    };
    is_absolute
        || (target
            .split_str("/")
            .try_fold(link.find_iter("/").count(), step))
        .is_none()
}
