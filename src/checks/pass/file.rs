//! A change as a rule sees it. Nothing is read until a rule asks, and then only once.

use std::cell::OnceCell;

use crate::checks::{GitContext, Policy};
use crate::git::{self, Attributes, BString, Change, ObjectId, Store};

pub struct File<'a> {
    pub change: &'a Change,
    /// The top of the tree that holds it. `None` outside the pass, and for a blob that a tag names.
    pub tree: Option<ObjectId>,
    pub store: &'a Store,
    /// Those of all the run's targets.
    pub policies: &'a [&'a Policy],
    pub(super) attributes: &'a Attributes,
    pub(super) blob: LazyBlob,
}

/// What all the paths of one blob share.
#[derive(Default)]
pub(super) struct LazyBlob {
    size: OnceCell<git::Result<u64>>,
    bytes: OnceCell<git::Result<Vec<u8>>>,
}

impl File<'_> {
    pub fn size(&self) -> git::Result<u64> {
        let size = self
            .blob
            .size
            .get_or_init(|| self.store.size(self.change.id));
        size.clone()
    }

    /// `None` for a blob that is larger than `limit`, which then is not loaded.
    pub fn bytes(&self, limit: u64) -> git::Result<Option<&[u8]>> {
        if self.size()? > limit {
            return Ok(None);
        }
        let bytes = self
            .blob
            .bytes
            .get_or_init(|| self.store.blob(self.change.id));
        bytes.as_deref().map(Some).map_err(Clone::clone)
    }

    pub fn attribute(&self, name: &'static str) -> git::Result<Option<BString>> {
        self.attributes.value(self.store, name, self.change)
    }

    /// Whether a `.gitattributes` above the path so much as names the attribute.
    pub fn may_have_attribute(&self, name: &'static str) -> git::Result<bool> {
        self.attributes.may_be_set(self.store, name, self.change)
    }
}

impl GitContext<'_> {
    /// A file that is not part of the pass, such as one of the base or of the merge.
    pub fn file<'f>(&'f self, change: &'f Change) -> File<'f> {
        File {
            change,
            tree: None,
            store: self.target.repo.store(),
            policies: std::slice::from_ref(&self.policy),
            attributes: &self.known.attributes,
            blob: LazyBlob::default(),
        }
    }
}
