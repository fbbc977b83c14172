//! What only deleted files hold, and the command that would take it out of history.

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
    /// Files, and folders that went as a whole.
    pub heaviest: Vec<HeavyPath>,
    pub clean_up: Option<String>,
}

/// A rewrite changes every branch, so a file that any of them still has is not deleted.
pub(super) fn living_tips(repo: &Repo, measured: &[ObjectId]) -> git::Result<Vec<ObjectId>> {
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
    living_tips: &[ObjectId],
    ranking: Ranking,
) -> git::Result<Deleted> {
    let mut commits = Vec::new();
    for tip in living_tips {
        commits.extend(repo.store().local_commit(*tip)?);
    }
    let mut trees = repo.trees_to_scan(&commits)?;
    trees.sort_unstable();
    trees.dedup();
    let living = graph.history_of_trees(&trees)?;

    let paths = &history.paths;
    let mut is_kept = history.paths_held_by(&living);
    // The earlier versions of a file that was moved are that file's history.
    for blob in history
        .every_blob
        .iter()
        .filter(|blob| living.holds(**blob))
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
        // Where objects are missing, so may be the proof that a file lives on.
        clean_up: if history.gaps().is_empty() && living.gaps().is_empty() {
            clean_up(repo, &trees, &heaviest)?
        } else {
            None
        },
        heaviest,
    })
}

fn clean_up(repo: &Repo, trees: &[ObjectId], gone: &[HeavyPath]) -> git::Result<Option<String>> {
    let mut options = String::new();
    let spellable = gone.iter().filter(|gone| gone.location.path_hex.is_none());
    let spellable = spellable.filter_map(|gone| gone.location.path.as_deref());
    let spellable =
        spellable.filter(|path| !path.contains(is_unprintable) && redact(path) == *path);
    'paths: for path in spellable.take(MAX_PATHS_IN_COMMAND) {
        // The command takes a name for both a file and a folder.
        for tree in trees {
            if repo.store().lookup(*tree, path.as_bytes())?.is_some() {
                continue 'paths;
            }
        }
        options += &format!(" --path={}", shell_word(path));
    }
    Ok((!options.is_empty()).then(|| format!("git filter-repo --invert-paths{options}")))
}
