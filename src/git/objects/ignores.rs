//! Matches paths against the `.gitignore` files committed in a tree. No local ignore file is used,
//! so every clone gets the same answer.

use std::collections::HashMap;
use std::rc::Rc;

use gix::glob::pattern::Case;
use gix::ignore::Search;

use super::tree::entries;
use crate::git::{ByteSlice, EntryKind, Error, IdMap, ObjectId, Result, Store};

const FILE_NAME: &str = ".gitignore";
/// git ignores a larger file of patterns.
const MAX_FILE_BYTES: u64 = 100 << 20;
const MAX_KEPT_FILES: usize = 256;

/// Caches the folders above the last path, so it is fastest when paths come in sorted order.
#[derive(Default)]
pub struct Ignores {
    /// The folders from the top of the tree down to the last path that was asked about.
    levels: Vec<Level>,
    folder: Vec<u8>,
    parsed: IdMap<ObjectId, Rc<Search>>,
}

struct Level {
    tree: ObjectId,
    folders: HashMap<Vec<u8>, ObjectId>,
    /// The length of the folder's path, including the final slash.
    length: usize,
    rules: Option<Rc<Search>>,
    /// The rule that excludes this folder. In git, nothing below an excluded folder can be included
    /// again.
    excluded_by: Option<String>,
}

impl Ignores {
    /// The rule that excludes a file of `tree`, and where it is written: `` `*.log` (.gitignore:3)
    /// ``.
    pub fn excluding(
        &mut self,
        store: &Store,
        tree: ObjectId,
        path: &[u8],
    ) -> Result<Option<String>> {
        let shared = self
            .folder
            .iter()
            .zip(path)
            .take_while(|(a, b)| a == b)
            .count();
        self.levels.retain(|level| level.length <= shared);
        path.clone_into(&mut self.folder);
        if self.levels.first().is_none_or(|top| top.tree != tree) {
            self.levels.clear();
            self.enter(store, tree, 0, None)?;
        }
        while let Some(level) = self.levels.last() {
            let start = level.length;
            if level.excluded_by.is_some() {
                return Ok(level.excluded_by.clone());
            }
            let Some((name, _)) = path[start..].split_once_str("/") else {
                return Ok(self.last_match(path, false));
            };
            let Some(folder) = level.folders.get(name) else {
                break;
            };
            let end = start + name.len();
            self.enter(store, *folder, end + 1, self.last_match(&path[..end], true))?;
        }
        Ok(None)
    }

    fn enter(
        &mut self,
        store: &Store,
        tree: ObjectId,
        length: usize,
        excluded_by: Option<String>,
    ) -> Result<()> {
        let (mut folders, mut rules) = (HashMap::new(), None);
        for entry in entries(tree, &store.tree(tree)?) {
            let entry = entry?;
            if entry.kind() == EntryKind::Folder {
                folders.insert(entry.name().to_vec(), entry.id());
            } else if entry.name() == FILE_NAME.as_bytes() && entry.kind().is_regular_file() {
                rules = Some(self.parse(store, entry.id())?);
            }
        }
        self.levels.push(Level {
            tree,
            folders,
            length,
            rules,
            excluded_by,
        });
        Ok(())
    }

    fn parse(&mut self, store: &Store, blob: ObjectId) -> Result<Rc<Search>> {
        if self.parsed.len() > MAX_KEPT_FILES {
            self.parsed.clear();
        }
        if !self.parsed.contains_key(&blob) {
            let mut rules = Search::default();
            if store.size(blob)? <= MAX_FILE_BYTES {
                let text = store.blob(blob)?;
                rules
                    .add_patterns_buffer(&text, FILE_NAME, None, Default::default())
                    .map_err(|error| Error::corrupt(blob, error))?;
            }
            self.parsed.insert(blob, Rc::new(rules));
        }
        Ok(self.parsed[&blob].clone())
    }

    /// The rule that excludes the path, if any. The innermost file with a matching pattern decides.
    fn last_match(&self, path: &[u8], is_folder: bool) -> Option<String> {
        let (level, found) = self.levels.iter().rev().find_map(|level| {
            let (rules, rest) = (level.rules.as_ref()?, path[level.length..].as_bstr());
            let found =
                rules.pattern_matching_relative_path(rest, Some(is_folder), Case::Sensitive);
            Some((level, found?))
        })?;
        let (folder, line) = (path[..level.length].as_bstr(), found.sequence_number);
        (!found.pattern.is_negative())
            .then(|| format!("`{}` ({folder}{FILE_NAME}:{line})", found.pattern))
    }
}
