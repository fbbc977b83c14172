//! Looks up a path's attributes in the `.gitattributes` files of the same commit.

use std::cell::{RefCell, RefMut};
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gix::attrs::search::{MetadataCollection, Outcome};
use gix::attrs::{Search, StateRef};
use gix::glob::pattern::Case;

use super::tree;
use crate::git::{BString, ByteSlice, Change, IdMap, ObjectId, Result, Store};

pub(in crate::git) const FILE_NAME: &[u8] = b".gitattributes";
/// git ignores a larger attributes file.
const MAX_FILE_BYTES: u64 = 100 << 20;

/// A `.gitattributes` file, and those in the folders above it.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(in crate::git) struct AttributeFile {
    pub path: BString,
    pub id: ObjectId,
    outer: Option<Arc<AttributeFile>>,
}

impl AttributeFile {
    /// The innermost attributes file that applies to a folder: its own if the tree `data` has one,
    /// and otherwise `outer`.
    pub fn in_folder(
        folder: &[u8],
        tree_id: ObjectId,
        data: &[u8],
        outer: Option<Arc<Self>>,
    ) -> Option<Arc<Self>> {
        let own = tree::entries(tree_id, data)
            .flatten()
            .take_while(|entry| entry.name().first() <= FILE_NAME.first())
            .find(|entry| entry.name() == FILE_NAME && entry.kind().is_regular_file());
        let Some(entry) = own else { return outer };
        Some(Arc::new(Self {
            path: [folder, FILE_NAME].concat().into(),
            id: entry.id(),
            outer,
        }))
    }

    fn content(&self, store: &Store) -> Result<Vec<u8>> {
        if store.size(self.id)? > MAX_FILE_BYTES {
            return Ok(Vec::new());
        }
        store.blob(self.id)
    }

    /// This file, and then those in the folders above it.
    pub fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |file| file.outer.as_deref())
    }
}

/// Looks up attributes for many paths. Only committed files count, so that every clone of a commit
/// gets the same answer.
#[derive(Default)]
pub struct Attributes(RefCell<BTreeMap<&'static str, AttributeLookup>>);

impl Attributes {
    /// The attribute's value for the changed path, if it has one.
    pub fn value(
        &self,
        store: &Store,
        name: &'static str,
        change: &Change,
    ) -> Result<Option<BString>> {
        self.lookup(name).value(store, change)
    }

    pub fn may_be_set(&self, store: &Store, name: &'static str, change: &Change) -> Result<bool> {
        let innermost = change.attributes.as_ref();
        innermost.map_or(Ok(false), |file| {
            self.lookup(name).is_mentioned(store, file)
        })
    }

    fn lookup(&self, name: &'static str) -> RefMut<'_, AttributeLookup> {
        let new = || AttributeLookup {
            name,
            ..AttributeLookup::default()
        };
        RefMut::map(self.0.borrow_mut(), |all| {
            all.entry(name).or_insert_with(new)
        })
    }
}

/// The cached results for one attribute.
#[derive(Default)]
struct AttributeLookup {
    name: &'static str,
    mentions_name: IdMap<ObjectId, bool>,
    searches: HashMap<Arc<AttributeFile>, (Search, Outcome)>,
}

impl AttributeLookup {
    fn value(&mut self, store: &Store, change: &Change) -> Result<Option<BString>> {
        let Some(innermost) = &change.attributes else {
            return Ok(None);
        };
        if !self.is_mentioned(store, innermost)? {
            return Ok(None);
        }
        if !self.searches.contains_key(innermost) {
            let search = self.compile(store, innermost)?;
            self.searches.insert(innermost.clone(), search);
        }
        let Some((search, outcome)) = self.searches.get_mut(innermost) else {
            return Ok(None);
        };
        outcome.reset();
        let path = change.path.as_bstr();
        search.pattern_matching_relative_path(path, Case::Sensitive, Some(false), outcome);
        let state = outcome.iter_selected().next().map(|m| m.assignment.state);
        Ok(match state {
            Some(StateRef::Value(value)) => Some(value.as_bstr().to_owned()),
            _ => None,
        })
    }

    /// Whether any of these files contains the attribute's name. In most repositories none does,
    /// and then no pattern needs to be matched.
    fn is_mentioned(&mut self, store: &Store, innermost: &AttributeFile) -> Result<bool> {
        for file in innermost.chain() {
            let mentioned = match self.mentions_name.get(&file.id) {
                Some(mentioned) => *mentioned,
                None => file.content(store)?.contains_str(self.name),
            };
            self.mentions_name.insert(file.id, mentioned);
            if mentioned {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn compile(&self, store: &Store, innermost: &AttributeFile) -> Result<(Search, Outcome)> {
        let (mut search, mut names) = (Search::default(), MetadataCollection::default());
        for file in innermost.chain().collect::<Vec<_>>().into_iter().rev() {
            let source: PathBuf = file.path.to_path_lossy().into_owned();
            let allow_macros = file.path == FILE_NAME;
            let content = file.content(store)?;
            search
                .add_patterns_buffer(
                    &content,
                    source,
                    Some(Path::new("")),
                    &mut names,
                    allow_macros,
                )
                .map_err(|error| crate::git::Error::corrupt(file.id, error))?;
        }
        let mut outcome = Outcome::default();
        outcome.initialize_with_selection(&names, [self.name]);
        Ok((search, outcome))
    }
}

/// git treats a file as binary if there is a NUL in this many bytes at its start.
pub(in crate::git) const SNIFFED_BYTES: usize = 8000;

pub fn is_binary(content: &[u8]) -> bool {
    content[..content.len().min(SNIFFED_BYTES)].contains(&0)
}
