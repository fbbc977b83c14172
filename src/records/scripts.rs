//! Finds the paths that a command line names. Those that git tracks become inputs of the check, so
//! that editing a test script invalidates its records.

const MAX_PATHS: usize = 200;

/// The paths that a command may name, relative to the root of the worktree. An argument may be a
/// whole shell command, so its parts count too.
pub(super) fn named_by(command: &[String]) -> Vec<String> {
    let is_separator = |c: char| c.is_whitespace() || ";&|()<='\"`".contains(c);
    let (mut paths, mut folder, mut previous) = (Vec::new(), "", "");
    for word in command {
        let parts: Vec<_> = word
            .split(is_separator)
            .filter(|part| !part.is_empty())
            .collect();
        // A file name may contain spaces if it is quoted, or is the whole argument.
        if parts.len() > 1 && !announces_output(previous) {
            paths.extend(from_root("", word));
            let quoted = word.split(['"', '\'']).skip(1).step_by(2);
            paths.extend(
                quoted
                    .filter(|part| part.contains(' '))
                    .filter_map(|part| from_root(folder, part)),
            );
        }
        for part in parts {
            if previous == "cd" {
                folder = part;
            } else if !announces_output(previous) && !part.starts_with('-') {
                paths.extend(
                    ["", folder]
                        .into_iter()
                        .filter_map(|start| from_root(start, part)),
                );
            }
            previous = part;
        }
    }
    let mut seen = std::collections::HashSet::new();
    paths.retain(|path| seen.insert(path.clone()));
    paths.truncate(MAX_PATHS);
    paths
}

fn announces_output(word: &str) -> bool {
    word.ends_with('>') || word == "-o" || word == "tee" || word.starts_with("--out")
}

/// Joins and normalises a path. Returns `None` if it leads out of the worktree.
pub(super) fn from_root(folder: &str, path: &str) -> Option<String> {
    if path.starts_with(['/', '\\']) || folder.starts_with('/') {
        return None;
    }
    let mut names = Vec::new();
    for name in [folder, path]
        .into_iter()
        .flat_map(|part| part.split(['/', '\\']))
    {
        match name {
            "" | "." | "$PWD" | "${PWD}" => {}
            ".." => _ = names.pop()?,
            name => names.push(name),
        }
    }
    (!names.is_empty()).then(|| names.join("/"))
}
