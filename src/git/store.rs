//! Reads objects by id, and tells a missing object from one that a partial clone left out.

use std::cell::RefCell;
use std::sync::Arc;

pub use gix::objs::Kind as ObjectKind;
use gix::objs::{Find, FindHeader};

use super::error::causes;
use super::{Error, IdMap, ObjectId, Result};
use crate::parallel;

/// Neighbouring commits share most trees, so a small cache halves the decoding.
const TREE_CACHE_BYTES: usize = 16 << 20;

/// An object reader with its own caches. Each thread needs its own clone.
pub struct Store {
    odb: gix::OdbHandle,
    hash: gix::hash::Kind,
    buffer: RefCell<Vec<u8>>,
    trees: RefCell<TreeCache>,
}

#[derive(Default)]
struct TreeCache {
    trees: IdMap<ObjectId, Arc<Vec<u8>>>,
    bytes: usize,
}

impl Clone for Store {
    fn clone(&self) -> Self {
        Self {
            odb: self.odb.clone(),
            hash: self.hash,
            buffer: RefCell::default(),
            trees: RefCell::default(),
        }
    }
}

impl Store {
    pub(super) fn new(repo: &gix::Repository) -> Self {
        Self {
            odb: repo.objects.clone(),
            hash: repo.object_hash(),
            buffer: RefCell::default(),
            trees: RefCell::default(),
        }
    }

    pub(super) fn hash(&self) -> gix::hash::Kind {
        self.hash
    }

    /// The length of an id in this repository, in hexadecimal digits.
    pub fn id_digits(&self) -> usize {
        self.hash.len_in_hex()
    }

    pub fn has(&self, id: ObjectId) -> bool {
        id.kind() == self.hash && gix::objs::Exists::exists(&self.odb, &id)
    }

    fn header(&self, id: ObjectId) -> Result<gix::objs::Header> {
        match self.odb.try_header(&id) {
            Ok(Some(header)) => Ok(header),
            Ok(None) => Err(self.absent(id)),
            Err(error) => Err(Error::corrupt(id, causes(&error))),
        }
    }

    /// The stored size, without decoding the content.
    pub fn size(&self, id: ObjectId) -> Result<u64> {
        Ok(self.header(id)?.size)
    }

    pub fn sizes(&self, ids: &[ObjectId]) -> Vec<Result<u64>> {
        self.map(ids, 512, |store, id| store.size(*id))
    }

    pub(super) fn read(&self, id: ObjectId, kind: ObjectKind) -> Result<Vec<u8>> {
        match self.odb.try_find(&id, &mut self.buffer.borrow_mut()) {
            Ok(Some(object)) if object.kind == kind => Ok(object.data.to_vec()),
            Ok(Some(object)) => Err(Error::corrupt(
                id,
                format!("it is a {} where a {kind} belongs", object.kind),
            )),
            Ok(None) if id.is_empty_tree() => Ok(Vec::new()),
            Ok(None) => Err(self.absent(id)),
            Err(error) => Err(Error::corrupt(id, causes(&error))),
        }
    }

    pub fn blob(&self, id: ObjectId) -> Result<Vec<u8>> {
        self.read(id, ObjectKind::Blob)
    }

    pub(super) fn tree(&self, id: ObjectId) -> Result<Arc<Vec<u8>>> {
        let TreeCache { trees, bytes } = &mut *self.trees.borrow_mut();
        if let Some(tree) = trees.get(&id) {
            return Ok(tree.clone());
        }
        let tree = Arc::new(self.read(id, ObjectKind::Tree)?);
        *bytes += tree.capacity();
        if *bytes > TREE_CACHE_BYTES {
            trees.clear();
            *bytes = tree.capacity();
        }
        trees.insert(id, tree.clone());
        Ok(tree)
    }

    /// Follows annotated tags to the object that they name.
    pub fn peel(&self, start: ObjectId) -> Result<(ObjectId, ObjectKind)> {
        const MAX_TAG_CHAIN: usize = 1000;
        let mut id = start;
        for _ in 0..MAX_TAG_CHAIN {
            let kind = self.header(id)?.kind;
            if kind != ObjectKind::Tag {
                return Ok((id, kind));
            }
            id = gix::objs::TagRefIter::from_bytes(&self.read(id, kind)?, self.hash)
                .target_id()
                .map_err(|error| Error::corrupt(id, error))?;
        }
        Err(Error::corrupt(start, "its chain of tags does not end"))
    }

    /// The commit that an id leads to, if it is a commit and is here.
    pub fn local_commit(&self, id: ObjectId) -> Result<Option<ObjectId>> {
        if !self.has(id) {
            return Ok(None);
        }
        let (id, kind) = self.peel(id)?;
        Ok((kind == ObjectKind::Commit).then_some(id))
    }

    /// Applies `work` to every item in order, on several threads when there are several batches.
    pub fn map<T: Sync, R: Send>(
        &self,
        items: &[T],
        batch: usize,
        work: impl Fn(&Store, &T) -> R + Sync,
    ) -> Vec<R> {
        if items.len() <= batch {
            return items.iter().map(|item| work(self, item)).collect();
        }
        let stores = vec![self.clone(); parallel::cores()];
        let batches = parallel::map(stores, items.chunks(batch), |store, batch| {
            let results = batch.iter().map(|item| work(store, item));
            results.collect::<Vec<_>>()
        });
        batches.into_iter().flatten().collect()
    }

    /// Whether some objects were left with a remote that promised to supply them.
    pub(super) fn is_partial(&self) -> bool {
        let packs = std::fs::read_dir(self.odb.store_ref().path().join("pack"));
        packs
            .into_iter()
            .flatten()
            .flatten()
            .any(|entry| entry.path().extension().is_some_and(|e| e == "promisor"))
    }

    pub(super) fn absent(&self, id: ObjectId) -> Error {
        if self.is_partial() {
            Error::NotFetched(id)
        } else {
            Error::Missing(id)
        }
    }
}
