//! The fewest words by which git finds a crowd's files, and no other file of the range.

use std::collections::{BTreeMap, HashSet};

use super::causes::{Crowd, folders_above};
use crate::checks::GitContext;
use crate::checks::pass::ChangeScope;
use crate::git::{self, BString, ByteSlice, EntryKind};
use crate::support::text::{pathspec, shell_bytes};

/// Shell words, to stand after `--`.
pub struct Pathspecs {
    pub all: String,
    /// Those that find something at the tip.
    pub at_tip: String,
}

impl GitContext<'_> {
    pub(in crate::checks) fn pathspecs(&self, crowd: &Crowd<'_>) -> git::Result<Pathspecs> {
        let own = crowd.paths();
        let mut others = self.paths_under(crowd.folder)?;
        others.retain(|path| !own.contains(path.as_slice()));
        let shared: HashSet<_> = others.iter().flat_map(|path| folders_above(path)).collect();
        let endings: HashSet<_> = others.iter().filter_map(|path| ending(path)).collect();
        let is_plain = |text: &[u8]| text.find_byteset("*?[\\:\n").is_none();
        let (mut by_folder, mut by_ending) = (BTreeMap::new(), BTreeMap::new());
        for path in own {
            let whole = folders_above(path)
                .find(|folder| folder.len() >= crowd.folder.len() && !shared.contains(folder));
            let pattern = ending(path)
                .filter(|end| !endings.contains(end) && is_plain(end) && is_plain(crowd.folder))
                .map(|ending| shell_bytes(&[crowd.folder, b"*", ending].concat()));
            let (word, is_at_tip) = (
                pathspec(whole.unwrap_or(path)),
                self.node_at_tip(path)?.is_some(),
            );
            *by_ending
                .entry(pattern.unwrap_or_else(|| word.clone()))
                .or_insert(false) |= is_at_tip;
            *by_folder.entry(word).or_insert(false) |= is_at_tip;
        }
        let words = std::cmp::min_by_key(by_folder, by_ending, BTreeMap::len);
        let joined = |only_at_tip: bool| {
            let kept = words.iter().filter(|(_, at_tip)| **at_tip || !only_at_tip);
            Vec::from_iter(kept.map(|(word, _)| word.as_str())).join(" ")
        };
        Ok(Pathspecs {
            all: joined(false),
            at_tip: joined(true),
        })
    }

    /// Every path under a folder that some commit of the range holds.
    fn paths_under(&self, folder: &[u8]) -> git::Result<Vec<BString>> {
        let changed = self
            .changes(ChangeScope::Range)?
            .iter()
            .map(|change| &change.path);
        let mut paths = Vec::from_iter(changed.filter(|path| path.starts_with(folder)).cloned());
        let mut trees = self.target.starting_trees()?;
        trees.extend(self.target.tree()?);
        for tree in trees {
            let node = self.snapshot(tree).get(folder)?;
            if let Some(node) = node.filter(|node| node.kind == EntryKind::Folder) {
                let files = self.target.repo.store().changes(node.id, &[])?.list;
                paths.extend(
                    files
                        .iter()
                        .map(|file| [folder, &file.path].concat().into()),
                );
            }
        }
        Ok(paths)
    }
}

/// From the last dot of a file's name.
fn ending(path: &[u8]) -> Option<&[u8]> {
    let ending = &path[path.rfind_byte(b'.')?..];
    (!ending.contains(&b'/')).then_some(ending)
}
