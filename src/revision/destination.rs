//! Describes where a run's targets are being pushed to, and how much is known about that place.

use std::rc::Rc;

use super::IncomingPush;
use crate::git::ObjectId;

/// Where the targets of a run are going.
#[derive(Clone, Debug)]
pub enum Destination {
    /// No push is in progress. Each branch would go where git's configuration sends it, and the
    /// remote-tracking refs describe that remote.
    Configured,
    /// The pre-push hook is running, so the remote has just reported where the pushed refs point.
    Announced(Push),
    /// The pre-receive hook is running. The destination is this repository, which has not yet
    /// accepted the push.
    Receiving(Rc<IncomingPush>),
    /// The targets are already on the home remote, as in CI. Its remote-tracking refs may contain
    /// them, so those refs must not be used to exclude commits from the range.
    Reached {
        default_branch: Option<String>,
        /// Where the target's ref pointed before the push. This clone may not have that commit.
        before: Option<ObjectId>,
    },
}

impl Destination {
    /// The ref updates of the push that is in progress. The list is empty if there is no push.
    pub fn updates(&self) -> &[RefUpdate] {
        match self {
            Self::Announced(push) => &push.updates,
            Self::Receiving(incoming) => &incoming.updates,
            _ => &[],
        }
    }
}

/// A push, as git describes it to the pre-push hook.
#[derive(Clone, Debug)]
pub struct Push {
    /// A remote's name, or a URL.
    pub remote: String,
    pub url: String,
    pub updates: Vec<RefUpdate>,
}

/// One ref that a push creates, moves or deletes.
#[derive(Clone, Debug, PartialEq)]
pub struct RefUpdate {
    /// The source side of the refspec, as the user typed it.
    pub local_name: String,
    /// The ref's new value, or `None` if the push deletes the ref.
    pub new: Option<ObjectId>,
    pub remote_ref: String,
    /// The ref's value at the destination before the push, or `None` if it does not exist there.
    pub old: Option<ObjectId>,
}

impl RefUpdate {
    /// Parses the fields of a line that git passes to a hook. An id of all zeros becomes `None`.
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
