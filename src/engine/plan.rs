//! Validates a scope against a policy, and freezes the list of checks to run.

use std::collections::BTreeSet;

use crate::policy::{Check, Kind, Policy};
use crate::request::{Request, Scope};
use crate::text;

#[derive(Debug, thiserror::Error)]
pub enum ScopeError {
    #[error("there is no owner `{name}`; {hint}")]
    UnknownOwner { name: String, hint: String },
    #[error("there is no check `{name}`; {hint}")]
    UnknownCheck { name: String, hint: String },
    #[error(
        "the check `{check}` belongs to the owner `{owner}`; add that to --owner, or drop --owner"
    )]
    OtherOwner { check: String, owner: String },
    #[error("the scope selects no check; `closeout checks` lists them with their owners")]
    Empty,
    #[error("--item is for a supply check, and the scope selects none")]
    ItemWithoutSupply,
}

#[derive(Clone, Debug)]
pub struct Plan {
    /// In the policy's order, which is the report's order.
    pub checks: Vec<Check>,
    pub required_not_selected: Vec<String>,
    pub frozen_not_selected: Vec<String>,
}

impl Plan {
    /// Only these checks, with nothing counted as left out.
    pub fn of(checks: impl IntoIterator<Item = Check>) -> Self {
        Self {
            checks: checks.into_iter().collect(),
            required_not_selected: Vec::new(),
            frozen_not_selected: Vec::new(),
        }
    }

    pub fn new(policy: &Policy, request: &Request) -> Result<Self, ScopeError> {
        if let Some(file) = &request.task_file {
            return super::resume::plan(policy, request, file);
        }
        let scope = &request.scope;
        validate(policy, scope)?;
        let is_required = |check: &Check| check.required.contains(&request.stage);
        let is_hook = request.push().is_some();
        let in_play = policy
            .checks
            .iter()
            .filter(|check| !is_hook || check.is_built_in() || is_required(check));
        let is_named = !scope.owners.is_empty() || !scope.checks.is_empty();
        let is_selected = |check: &&Check| match is_named {
            true => {
                (scope.owners.is_empty() || scope.owners.contains(&check.owner))
                    && (scope.checks.is_empty() || scope.checks.contains(&check.id))
            }
            false => !policy.is_frozen(&check.owner),
        };
        let (selected, left_out): (Vec<_>, Vec<_>) = in_play.partition(is_selected);
        if selected.is_empty() && is_named {
            return Err(ScopeError::Empty);
        }
        if request.item.is_some()
            && !selected
                .iter()
                .any(|check| matches!(check.kind, Kind::Supply(_)))
        {
            return Err(ScopeError::ItemWithoutSupply);
        }
        let ids = |is_listed: &dyn Fn(&Check) -> bool| {
            let listed = left_out.iter().filter(|check| is_listed(check));
            listed.map(|check| check.id.clone()).collect()
        };
        Ok(Self {
            required_not_selected: ids(&|check| check.kind.is_about_git() || is_required(check)),
            frozen_not_selected: ids(&|check| policy.is_frozen(&check.owner)),
            checks: selected.into_iter().cloned().collect(),
        })
    }
}

fn validate(policy: &Policy, scope: &Scope) -> Result<(), ScopeError> {
    let owners: BTreeSet<_> = policy
        .checks
        .iter()
        .map(|c| &c.owner)
        .chain(policy.owners.keys())
        .collect();
    if let Some(name) = scope.owners.iter().find(|name| !owners.contains(name)) {
        let hint = text::suggest(name, &Vec::from_iter(owners));
        return Err(ScopeError::UnknownOwner {
            name: name.clone(),
            hint,
        });
    }
    for name in &scope.checks {
        let Some(check) = policy.checks.iter().find(|check| check.id == *name) else {
            let ids: Vec<_> = policy.checks.iter().map(|check| &check.id).collect();
            let hint = text::suggest(name, &ids);
            return Err(ScopeError::UnknownCheck {
                name: name.clone(),
                hint,
            });
        };
        if !scope.owners.is_empty() && !scope.owners.contains(&check.owner) {
            let (check, owner) = (check.id.clone(), check.owner.clone());
            return Err(ScopeError::OtherOwner { check, owner });
        }
    }
    Ok(())
}
