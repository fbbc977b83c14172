//! The `file` check: is this file there, and what it should be?

use std::io::{self, ErrorKind};
use std::path::{Component, Path};

use super::failure;
use crate::checks::{Answer, Context, Draft, Revision, Stop};
use crate::codes::Code;
use crate::git::ByteSlice;
use crate::policy::kinds::readback::File;
use crate::{files, text};

const MAX_FILE_BYTES: u64 = 256 << 20;

pub fn file(context: &Context<'_>, keys: &File) -> Answer {
    let shown = context
        .expand(&keys.path)
        .unwrap_or_else(|_| keys.path.clone());
    context.observe(&shown, |_| {
        let path = context.path(&keys.path)?;
        let faulty = |error: io::Error| match error.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory => {
                failure(context, format!("{shown} is not there"))
            }
            _ => unreadable(context, &shown, &error),
        };
        let committed = as_committed(context, &path, &shown)?;
        if committed.is_none() && !path.metadata().map_err(faulty)?.is_file() {
            return Err(failure(context, format!("{shown} is not a regular file")));
        }
        if keys.contains.is_none() && keys.same_as.is_none() {
            return Ok("is there".to_owned());
        }
        let content = committed
            .unwrap_or_else(|| files::read_bounded(&path, MAX_FILE_BYTES))
            .map_err(faulty)?;
        let mut seen = Vec::new();
        if let Some(expected) = &keys.contains {
            let expected = context.expand(expected)?;
            if !content.contains_str(&expected)
                && !text::decode(&content).is_ok_and(|text| text.contains(&expected))
            {
                return Err(failure(
                    context,
                    format!("{shown} does not contain \"{expected}\""),
                ));
            }
            seen.push(format!("contains \"{expected}\""));
        }
        if let Some(original) = &keys.same_as {
            let original = context.expand(original)?;
            if content != in_target(context, &original)? {
                return Err(failure(
                    context,
                    format!("{shown} differs from {original} in the target"),
                ));
            }
            seen.push(format!("equals {original}"));
        }
        Ok(seen.join(" and "))
    })
}

/// When the target is a commit, a path in the worktree means that commit's file. Only what git
/// ignores, such as the output of a build, is read from the disk.
fn as_committed(
    context: &Context<'_>,
    path: &Path,
    shown: &str,
) -> Stop<Option<io::Result<Vec<u8>>>> {
    let (
        Ok(repo),
        Ok(
            revision @ Revision {
                is_worktree: false, ..
            },
        ),
    ) = (context.repo(), context.revision())
    else {
        return Ok(None);
    };
    let within = repo
        .worktree()
        .and_then(|root| path.strip_prefix(root).ok());
    let Some(within) = within.filter(|path| {
        path.components()
            .all(|part| matches!(part, Component::Normal(name) if name != ".git"))
    }) else {
        return Ok(None);
    };
    let parts: Vec<_> = within.iter().map(|part| part.to_string_lossy()).collect();
    match repo.committed_file(revision.commit, &parts.join("/"), MAX_FILE_BYTES)? {
        None if !repo.is_ignored(within)? => {
            Err(failure(context, format!("the target has no {shown}")))
        }
        content => Ok(content),
    }
}

fn in_target(context: &Context<'_>, path: &str) -> Stop<Vec<u8>> {
    let (repo, revision) = (context.repo()?, context.revision()?);
    let content = match repo
        .worktree()
        .filter(|_| revision.is_worktree)
        .map(|root| root.join(path))
    {
        Some(file) if file.exists() => Some(files::read_bounded(&file, MAX_FILE_BYTES)),
        _ => repo.committed_file(
            revision.commit,
            path.trim_start_matches("./"),
            MAX_FILE_BYTES,
        )?,
    };
    let content = content
        .ok_or_else(|| failure(context, format!("the target has no {path} to compare with")))?;
    content.map_err(|error| unreadable(context, path, &error))
}

fn unreadable(context: &Context<'_>, shown: &str, error: &io::Error) -> Box<Draft> {
    let message = format!("{}: {shown} cannot be read: {error}", context.check.id);
    Draft::new(
        Code::ProviderFailed,
        message,
        "mend its permissions, or correct the check's path",
    )
    .into()
}
