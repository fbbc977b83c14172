//! What is known of the place that a run's targets are bound for.

use std::rc::Rc;

use super::Reception;
use crate::git::ObjectId;

#[derive(Clone, Debug)]
pub enum Destination {
    /// Wherever git's configuration sends each branch, as it was last fetched.
    Configured,
    /// A remote that has just said where the refs of this push are.
    Announced(Push),
    /// This very repository, which has yet to store the push.
    Receiving(Rc<Reception>),
    /// The targets are on the home remote already, so its tracking refs hide nothing.
    Reached {
        default_branch: Option<String>,
        /// Where the target's ref was before it got there. That commit need not be here.
        before: Option<ObjectId>,
    },
}

impl Destination {
    /// The refs of the push that is under way, if one is.
    pub fn updates(&self) -> &[RefUpdate] {
        match self {
            Self::Announced(push) => &push.updates,
            Self::Receiving(reception) => &reception.updates,
            _ => &[],
        }
    }
}

#[derive(Clone, Debug)]
pub struct Push {
    /// A remote's name, or a URL.
    pub remote: String,
    pub url: String,
    pub updates: Vec<RefUpdate>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RefUpdate {
    /// The source as the user typed it.
    pub local_name: String,
    /// `None` deletes the ref.
    pub new: Option<ObjectId>,
    pub remote_ref: String,
    /// `None` when the destination lacks the ref.
    pub old: Option<ObjectId>,
}
