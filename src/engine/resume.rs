//! The plan of a run that holds a hand-over file against the evidence.

use std::path::Path;

use super::{Plan, ScopeError};
use crate::policy::Policy;
use crate::request::Request;

pub fn plan(_: &Policy, _: &Request, _: &Path) -> Result<Plan, ScopeError> {
    Err(ScopeError::Empty)
}
