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

impl RefUpdate {
    /// From the fields of a line that git gives a hook, in which a null id stands for none.
    pub fn parse(local_name: &str, new: &str, remote_ref: &str, old: &str) -> Option<Self> {
        let id = |hex: &str| {
            let id = hex.parse::<ObjectId>().ok()?;
            Some((!id.is_null()).then_some(id))
        };
        (old.len() == new.len()).then_some(Self {
            local_name: local_name.to_owned(),
            new: id(new)?,
            remote_ref: remote_ref.to_owned(),
            old: id(old)?,
        })
    }
}
