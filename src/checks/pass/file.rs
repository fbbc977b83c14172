//! A changed file as a rule sees it. Its size and content are read only when a rule asks for them,
//! and then only once.

use std::cell::OnceCell;

use crate::checks::{GitContext, Policy};
use crate::git::{self, Attributes, BString, Change, ObjectId, Store};

pub struct File<'a> {
    pub change: &'a Change,
    /// The root tree that contains the file. This is `None` outside the pass, and for a blob that a
    /// tag points to.
    pub tree: Option<ObjectId>,
    pub store: &'a Store,
    /// The policies of all the run's targets.
    pub policies: &'a [&'a Policy],
    pub(super) attributes: &'a Attributes,
    pub(super) blob: LazyBlob,
}

/// The size and content of a blob, cached for all the paths at which it appears.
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

    /// Returns the content, or `None` without loading it if the blob is larger than `limit`.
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

    /// Whether any `.gitattributes` above the path mentions the attribute, for any pattern.
    pub fn may_have_attribute(&self, name: &'static str) -> git::Result<bool> {
        self.attributes.may_be_set(self.store, name, self.change)
    }
}

impl GitContext<'_> {
    /// Wraps a file that is not part of the pass, such as one from the base or from a trial merge.
    pub fn file<'f>(&'f self, change: &'f Change) -> File<'f> {
        File {
            change,
            tree: None,
            store: self.target.repo.store(),
            policies: std::slice::from_ref(&self.policy),
            attributes: &self.cache.attributes,
            blob: LazyBlob::default(),
        }
    }
}
