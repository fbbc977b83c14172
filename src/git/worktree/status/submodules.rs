//! Decides which submodules `git status` would report as changed.

use std::collections::HashMap;
use std::time::Duration;

use gix::index::entry::{Flags, Mode, Stage};
use gix::submodule::config::Ignore;

use super::Status;
use crate::git::subjects::WorkingTree;
use crate::git::{BStr, BString, ByteSlice, Repo, Result};

/// The settings `submodule.<name>.ignore` and `diff.ignoreSubmodules`, which say what git ignores
/// in each submodule.
struct IgnoreRules {
    by_path: HashMap<BString, Ignore>,
    general: Option<Ignore>,
}

impl IgnoreRules {
    fn of(&self, path: &BStr) -> Option<Ignore> {
        self.by_path.get(path).copied().or(self.general)
    }
}

impl WorkingTree<'_> {
    fn submodule_rules(&self) -> IgnoreRules {
        let configured = |key: &str| Ignore::try_from(self.config(key)?.as_bytes().as_bstr()).ok();
        let declared = self.gix.submodules().ok().flatten().into_iter().flatten();
        let rules = declared.filter_map(|submodule| {
            let own = configured(&format!("submodule.{}.ignore", submodule.name()));
            Some((
                submodule.path().ok()?,
                own.or(submodule.ignore().ok().flatten())?,
            ))
        });
        IgnoreRules {
            by_path: rules.collect(),
            general: configured("diff.ignoreSubmodules"),
        }
    }

    pub(super) fn add_submodules(
        &self,
        index: &gix::index::State,
        timeout: Duration,
        with_untracked: bool,
        status: &mut Status,
    ) -> Result<()> {
        let rules = std::cell::LazyCell::new(|| self.submodule_rules());
        let links = index.entries().iter().filter(|entry| {
            entry.mode == Mode::COMMIT
                && entry.stage() == Stage::Unconflicted
                && !entry
                    .flags
                    .intersects(Flags::SKIP_WORKTREE | Flags::ASSUME_VALID)
        });
        for entry in links {
            let path = entry.path(index);
            let (folder, rule) = (self.root().join(path.to_path_lossy()), rules.of(path));
            if rule == Some(Ignore::All) {
                status.modified.remove(path);
            } else if !status.modified.contains(path) && folder.join(".git").exists() {
                let submodule = Repo::open(&folder)?;
                let mut is_changed = submodule.refs().find_ref("HEAD")? != Some(entry.id);
                if !is_changed && rule != Some(Ignore::Dirty) {
                    let with_untracked = with_untracked && rule != Some(Ignore::Untracked);
                    let inner =
                        submodule
                            .working_tree()
                            .status_of(entry.id, timeout, with_untracked)?;
                    is_changed = !inner.paths().is_empty();
                    status.filters_run.extend(inner.filters_run);
                    for (reason, paths) in inner.uncompared {
                        let below = |own: &BString| {
                            BString::from(gix::bstr::join("/", [path, own.as_bstr()]))
                        };
                        let uncompared = status.uncompared.entry(reason).or_default();
                        uncompared.extend(paths.iter().map(below));
                    }
                }
                status.modified.extend(is_changed.then(|| path.to_owned()));
            }
            status.cannot_be_stashed |=
                status.modified.contains(path) || status.staged.contains(path);
        }
        Ok(())
    }
}
