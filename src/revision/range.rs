//! The range of commits that is checked for a target. To save memory, the ranges of the refs in one
//! push are made of pieces of shared lists.

use std::cell::OnceCell;
use std::ops::Deref;
use std::rc::Rc;

use crate::git::{self, ObjectId};

/// Like a [`git::Range`], except that its commits are stored in lists that other ranges can share.
#[derive(Default)]
pub struct Range {
    pub commits: Commits,
    /// The parents of those commits that are outside the range.
    pub boundary: Vec<ObjectId>,
    /// A commit of the range whose parents are missing because the clone is shallow, if there is
    /// any.
    pub cut_off_at: Option<ObjectId>,
}

impl Range {
    /// Returns the range, or an error if it may continue past the end of a shallow clone.
    pub fn complete(self) -> git::Result<Self> {
        match self.cut_off_at {
            Some(id) => Err(git::Error::Shallow(git::short(id))),
            None => Ok(self),
        }
    }
}

impl From<git::Range> for Range {
    fn from(range: git::Range) -> Self {
        let whole = Piece {
            len: range.commits.len(),
            list: range.commits.into(),
        };
        Self {
            commits: Commits::new(vec![whole]),
            boundary: range.boundary,
            cut_off_at: range.cut_off_at,
        }
    }
}

/// The first `len` commits of a list that other ranges may use too.
pub struct Piece {
    pub list: Rc<[ObjectId]>,
    pub len: usize,
}

/// A list of commits, with parents before their children.
///
/// Dereferencing it to a slice copies the commits if there are several pieces. The methods of this
/// type never copy them.
#[derive(Default)]
pub struct Commits {
    pieces: Vec<Piece>,
    joined: OnceCell<Vec<ObjectId>>,
}

impl Commits {
    pub(super) fn new(pieces: Vec<Piece>) -> Self {
        Self {
            pieces,
            joined: OnceCell::new(),
        }
    }

    pub fn pieces(&self) -> &[Piece] {
        &self.pieces
    }

    pub fn len(&self) -> usize {
        self.pieces.iter().map(|piece| piece.len).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &ObjectId> + Clone {
        (self.pieces.iter()).flat_map(|piece| &piece.list[..piece.len])
    }
}

impl Deref for Commits {
    type Target = [ObjectId];

    fn deref(&self) -> &[ObjectId] {
        match &self.pieces[..] {
            [only] => &only.list[..only.len],
            _ => self.joined.get_or_init(|| self.iter().copied().collect()),
        }
    }
}

impl<'a> IntoIterator for &'a Commits {
    type Item = &'a ObjectId;
    type IntoIter = std::slice::Iter<'a, ObjectId>;

    fn into_iter(self) -> Self::IntoIter {
        self.deref().iter()
    }
}
