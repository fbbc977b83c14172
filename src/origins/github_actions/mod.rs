//! Reads what a GitHub Actions workflow run should check, from the runner's environment variables
//! and the event's JSON payload.

mod host;
mod runner;
mod test_merge;

use std::path::Path;

use serde_json::Value;

use super::ci::{Event, EventError, ProposedBase, Trigger, parse_id, variable};
use crate::forge::gitea;
use crate::git::ObjectId;
use crate::model::vocabulary::{Named, Stage, Visibility};
use crate::revision::short_name;
use crate::support::{files, text};
pub use host::forge;

/// GitHub caps a payload at 25 MB.
const MAX_PAYLOAD_BYTES: u64 = 32 << 20;

/// The name of the event that triggered the workflow, and its payload.
struct EventFile {
    name: String,
    json: Value,
}

/// Reads the event that triggered this workflow run, and chooses the stage to check it at.
pub fn trigger() -> Result<Trigger, EventError> {
    let [name, path] = required(["GITHUB_EVENT_NAME", "GITHUB_EVENT_PATH"])?;
    let json =
        read_json(Path::new(&path)).map_err(|reason| EventError::Unreadable { path, reason })?;
    let payload = EventFile { name, json };
    let mut pull_request = None;
    let (stage, event) = match payload.name.as_str() {
        "pull_request" | "pull_request_target" => {
            let number = payload.field("pull_request.number", Value::as_u64)?;
            pull_request = Some(number);
            (Stage::Merge, Some(payload.pull_request(number)?))
        }
        "merge_group" => (Stage::Merge, Some(payload.merge_group()?)),
        "push" => (Stage::Push, payload.push()?),
        "release" => {
            let tag = payload.text("release.tag_name")?;
            let event = payload.about(&format!("refs/tags/{tag}"), workflow_commit()?);
            (Stage::Release, Some(event))
        }
        "workflow_dispatch" | "schedule" => {
            let [reference] = required(["GITHUB_REF"])
                .or_else(|unset| Ok([payload.text("ref").or(Err(unset))?.to_owned()]))?;
            let is_tag = reference.starts_with("refs/tags/");
            let stage = if is_tag { Stage::Release } else { Stage::Merge };
            (stage, Some(payload.about(&reference, workflow_commit()?)))
        }
        _ => return Err(EventError::Unsupported(payload.name)),
    };
    Ok(Trigger {
        stage,
        event,
        pull_request,
        runner: &runner::Actions,
    })
}

impl EventFile {
    fn field<'a, T>(
        &'a self,
        path: &str,
        read: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Result<T, EventError> {
        let value = path.split('.').fold(&self.json, |value, key| &value[key]);
        read(value).ok_or_else(|| EventError::Field {
            event: self.name.clone(),
            field: path.to_owned(),
        })
    }

    fn text(&self, path: &str) -> Result<&str, EventError> {
        self.field(path, |value| value.as_str().filter(|text| !text.is_empty()))
    }

    fn id(&self, path: &str) -> Result<ObjectId, EventError> {
        self.field(path, |value| parse_id(value.as_str()?))
    }

    /// Builds an event for one commit, with the repository details that every payload contains.
    fn about(&self, reference: &str, head: ObjectId) -> Event {
        let repository = &self.json["repository"];
        let declared = repository["visibility"].as_str();
        let implied = gitea::visibility(repository);
        Event {
            default_branch: repository["default_branch"].as_str().map(str::to_owned),
            visibility: declared.and_then(Visibility::from_name).or(implied),
            trusts_base_commands: self.name != "pull_request_target",
            ..Event::about(reference, head)
        }
    }

    fn pull_request(&self, number: u64) -> Result<Event, EventError> {
        let head = self.id("pull_request.head.sha")?;
        let base = self.text("pull_request.base.ref")?;
        // Under `pull_request_target`, and after the pull request has been merged, GITHUB_SHA is
        // the tip of a branch and not the test merge.
        let is_test_merge = self.name == "pull_request"
            && variable("GITHUB_REF").is_none_or(|name| name.starts_with("refs/pull/"));
        let reference = format!("refs/pull/{number}/head");
        let named = self.id("pull_request.base.sha")?;
        let is_retargeted = self.json["changes"]["base"].is_object();
        Ok(Event {
            // If a pull request has no branch, Gitea puts `refs/pull/N/head` in this field.
            branch: Some(self.text("pull_request.head.ref")?.to_owned())
                .filter(|branch| *branch != reference),
            base: Some(ProposedBase::new(base, Some(named))),
            merge_commit: (workflow_commit().ok())
                .filter(|id| is_test_merge && *id != head)
                .filter(|id| test_merge::is_into(*id, base, named, is_retargeted)),
            ..self.about(&reference, head)
        })
    }

    fn merge_group(&self) -> Result<Event, EventError> {
        let head = self.id("merge_group.head_sha")?;
        let base = short_name(self.text("merge_group.base_ref")?);
        Ok(Event {
            base: Some(ProposedBase::new(
                base,
                Some(self.id("merge_group.base_sha")?),
            )),
            ..self.about(self.text("merge_group.head_ref")?, head)
        })
    }

    fn push(&self) -> Result<Option<Event>, EventError> {
        let (reference, mut head) = (self.text("ref")?, self.id("after")?);
        if head.is_null() {
            return Ok(None);
        }
        // For a tag, `after` may be the id of the tag object. The checkout can lack that object,
        // and a check run cannot be attached to it, so the commit is used instead.
        if reference.starts_with("refs/tags/") {
            head = (self.id("head_commit.id").or_else(|_| workflow_commit())).unwrap_or(head);
        }
        Ok(Some(Event {
            before: Some(self.id("before")?).filter(|id| !id.is_null()),
            ..self.about(reference, head)
        }))
    }
}

fn required<const N: usize>(names: [&str; N]) -> Result<[String; N], EventError> {
    let unset: Vec<_> = (names.into_iter().filter(|name| variable(name).is_none())).collect();
    if unset.is_empty() {
        Ok(names.map(|name| variable(name).unwrap_or_default()))
    } else {
        Err(EventError::Unset(unset.join(", ")))
    }
}

fn workflow_commit() -> Result<ObjectId, EventError> {
    let id = variable("GITHUB_SHA").and_then(|id| parse_id(&id));
    id.ok_or_else(|| EventError::Unset("GITHUB_SHA (a full commit id)".to_owned()))
}

fn read_json(path: &Path) -> Result<Value, String> {
    let bytes = files::read_bounded(path, MAX_PAYLOAD_BYTES).map_err(|error| error.to_string())?;
    let text = text::decode(&bytes).map_err(|error| error.to_string())?;
    match serde_json::from_str(&text) {
        Ok(json @ Value::Object(_)) => Ok(json),
        Ok(_) => Err("it is not a JSON object".to_owned()),
        Err(error) => Err(format!("it is not valid JSON: {error}")),
    }
}
