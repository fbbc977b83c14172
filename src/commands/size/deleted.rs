//! Measures the space that deleted files still take up in history, and builds the `git filter-repo`
//! command that would remove them.

use serde::Serialize;

use super::Ranking;
use super::report::{HeavyPath, Sum};
use super::weights::Weights;
use crate::git::scan::{Graph, History, PathId, Paths};
use crate::git::{self, ObjectId, Repo};
use crate::secrets::redact;
use crate::support::text::{is_unprintable, shell_word};

/// A longer command could not be reviewed.
const MAX_PATHS_IN_COMMAND: usize = 10;

#[derive(Serialize)]
pub(super) struct Deleted {
    #[serde(flatten)]
    pub total: Sum,
    /// The largest deleted files, and folders that were deleted as a whole.
    pub heaviest: Vec<HeavyPath>,
    pub clean_up: Option<String>,
}

/// The commits whose files count as still in use. Rewriting history changes every branch, so a file
/// counts as deleted only when none of them has it.
pub(super) fn current_tips(repo: &Repo, measured: &[ObjectId]) -> git::Result<Vec<ObjectId>> {
    let mut tips = measured.to_vec();
    tips.extend(repo.refs().find_ref("HEAD")?);
    tips.extend(repo.refs().find_ref("refs/stash")?);
    for prefix in ["refs/heads/", "refs/remotes/", "refs/notes/"] {
        tips.extend(repo.refs().tips_under(prefix)?);
    }
    Ok(tips)
}

pub(super) fn measure(
    repo: &Repo,
    graph: &Graph,
    history: &History<'_>,
    current_tips: &[ObjectId],
    ranking: Ranking,
) -> git::Result<Deleted> {
    let mut commits = Vec::new();
    for tip in current_tips {
        commits.extend(repo.store().local_commit(*tip)?);
    }
    let mut trees = repo.trees_to_scan(&commits)?;
    trees.sort_unstable();
    trees.dedup();
    let current = graph.history_of_trees(&trees)?;

    let paths = &history.paths;
    let mut is_kept = history.paths_present_in(&current);
    // The old path of a moved file is kept too, because the file's earlier versions are there.
    for blob in history
        .every_blob
        .iter()
        .filter(|blob| current.holds(**blob))
    {
        is_kept[blob.path as usize] = true;
    }
    is_kept[Paths::ROOT as usize] = true;
    for path in (0..paths.count()).rev() {
        if let (true, Some(folder)) = (is_kept[path], paths.folder_of(path as PathId)) {
            is_kept[folder as usize] = true;
        }
    }
    let gone = (history.every_blob.iter()).filter(|blob| !is_kept[blob.path as usize]);
    let files = gone.map(|blob| (blob.path, history.weight_of(*blob)));
    let weights = Weights::new(paths, files, vec![false; paths.count()]);
    let is_topmost = |path: PathId| {
        !is_kept[path as usize] && paths.folder_of(path).is_some_and(|up| is_kept[up as usize])
    };
    let heaviest = weights.heaviest_among(is_topmost, ranking);
    Ok(Deleted {
        total: weights.total().into(),
        // No command is suggested if objects are missing, because they might show that a file is
        // still in use.
        clean_up: if history.gaps().is_empty() && current.gaps().is_empty() {
            clean_up(repo, &trees, &heaviest)?
        } else {
            None
        },
        heaviest,
    })
}

fn clean_up(repo: &Repo, trees: &[ObjectId], gone: &[HeavyPath]) -> git::Result<Option<String>> {
    let mut options = String::new();
    let printable = gone.iter().filter(|gone| gone.location.path_hex.is_none());
    let printable = printable.filter_map(|gone| gone.location.path.as_deref());
    let printable =
        printable.filter(|path| !path.contains(is_unprintable) && redact(path) == *path);
    'paths: for path in printable.take(MAX_PATHS_IN_COMMAND) {
        // `--path` matches both a file and a folder of that name, so skip a name that exists as
        // either.
        for tree in trees {
            if repo.store().lookup(*tree, path.as_bytes())?.is_some() {
                continue 'paths;
            }
        }
        options += &format!(" --path={}", shell_word(path));
    }
    Ok((!options.is_empty()).then(|| format!("git filter-repo --invert-paths{options}")))
}
