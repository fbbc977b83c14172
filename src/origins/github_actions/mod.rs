//! Reads what a workflow run is about from the runner's variables and the event's payload.

mod host;
pub mod runner;

use std::path::Path;

use serde_json::Value;

use super::ci::Event;
use crate::forge::Venue;
use crate::git::ObjectId;
use crate::model::codes::Code;
use crate::model::receipt::Receipt;
use crate::model::vocabulary::{Named, Stage, Visibility};
use crate::revision::short_name;
use crate::support::{files, text};
pub use host::forge;

/// GitHub caps a payload at 25 MB.
const MAX_PAYLOAD_BYTES: u64 = 32 << 20;

const CHECKOUT_LINES: &str = "The checkout step needs these lines, and no `filter` or `sparse-checkout`:\n\
    - uses: actions/checkout@v7\n  with:\n    fetch-depth: 0";

#[derive(Debug, thiserror::Error)]
pub enum EventError {
    #[error(
        "this command is for GitHub Actions, and these variables are not set: {0}; \
         anywhere else, run `closeout gate`"
    )]
    Unset(String),
    #[error("cannot read the event file {path}: {reason}; check GITHUB_EVENT_PATH")]
    Unreadable { path: String, reason: String },
    #[error(
        "the {event} event has no valid `{field}`; check that GITHUB_EVENT_NAME and \
         GITHUB_EVENT_PATH are of one event"
    )]
    Field { event: String, field: String },
    #[error(
        "the event `{0}` names no commit to judge; run on pull_request, pull_request_target, \
         merge_group, push, release, workflow_dispatch or schedule"
    )]
    Unsupported(String),
}

/// What set the workflow off.
pub struct Trigger {
    pub stage: Stage,
    /// `None` when a ref was deleted, which leaves nothing to judge.
    pub event: Option<Event>,
    pub pull_request: Option<u64>,
}

struct Payload {
    name: String,
    json: Value,
}

impl Trigger {
    pub fn from_env() -> Result<Self, EventError> {
        let [name, path] = required(["GITHUB_EVENT_NAME", "GITHUB_EVENT_PATH"])?;
        let json = read_json(Path::new(&path))
            .map_err(|reason| EventError::Unreadable { path, reason })?;
        let payload = Payload { name, json };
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
        Ok(Self {
            stage,
            event,
            pull_request,
        })
    }

    pub fn venue(&self) -> Venue {
        let is_on_topic =
            |event: &Event| event.branch.is_some() && event.branch != event.default_branch;
        Venue {
            commit: self.event.as_ref().map(|event| event.head),
            pull_request: self.pull_request,
            is_topic: self.pull_request.is_some() || self.event.iter().any(is_on_topic),
        }
    }

    /// Puts a receipt in the terms of this workflow.
    pub fn adapt(&self, receipt: &mut Receipt) {
        let own = receipt
            .findings
            .iter_mut()
            .filter(|f| f.repository.is_none());
        for finding in own.filter(|f| f.known_code() == Some(Code::HistoryIncomplete)) {
            finding.detail = Some(CHECKOUT_LINES.to_owned());
            finding.next =
                "set `fetch-depth: 0` on actions/checkout, or run closeout with `--freshness live`"
                    .to_owned();
        }
        // Reports are posted on the head, so they must name it even when the checkout lacks it.
        let target = receipt
            .targets
            .first_mut()
            .filter(|target| target.repository.is_none());
        if let Some((target, event)) = target.zip(self.event.as_ref()) {
            target.commit.get_or_insert_with(|| event.head.to_string());
        }
    }
}

impl Payload {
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

    /// An event about one commit, with what every payload says of the repository.
    fn about(&self, reference: &str, head: ObjectId) -> Event {
        let repository = &self.json["repository"];
        let declared = repository["visibility"].as_str();
        let implied = repository["private"]
            .as_bool()
            .map(|private| match private {
                true => Visibility::Private,
                false => Visibility::Public,
            });
        Event {
            reference: reference.to_owned(),
            branch: reference.strip_prefix("refs/heads/").map(str::to_owned),
            head,
            merge_commit: None,
            base: None,
            before: None,
            default_branch: repository["default_branch"].as_str().map(str::to_owned),
            visibility: declared.and_then(Visibility::from_name).or(implied),
            trusts_base_commands: self.name != "pull_request_target",
        }
    }

    fn pull_request(&self, number: u64) -> Result<Event, EventError> {
        let head = self.id("pull_request.head.sha")?;
        let base = self.text("pull_request.base.ref")?.to_owned();
        // Under `pull_request_target`, and once merged, GITHUB_SHA is a branch's tip instead.
        let is_test_merge = self.name == "pull_request"
            && variable("GITHUB_REF").is_none_or(|name| name.starts_with("refs/pull/"));
        Ok(Event {
            branch: Some(self.text("pull_request.head.ref")?.to_owned()),
            base: Some((base, self.id("pull_request.base.sha")?)),
            merge_commit: (workflow_commit().ok()).filter(|id| is_test_merge && *id != head),
            ..self.about(&format!("refs/pull/{number}/head"), head)
        })
    }

    fn merge_group(&self) -> Result<Event, EventError> {
        let head = self.id("merge_group.head_sha")?;
        let base = short_name(self.text("merge_group.base_ref")?).to_owned();
        Ok(Event {
            base: Some((base, self.id("merge_group.base_sha")?)),
            ..self.about(self.text("merge_group.head_ref")?, head)
        })
    }

    fn push(&self) -> Result<Option<Event>, EventError> {
        let (reference, mut head) = (self.text("ref")?, self.id("after")?);
        if head.is_null() {
            return Ok(None);
        }
        // `after` may be a tag object, which a checkout can lack and a check run cannot be put on.
        if reference.starts_with("refs/tags/") {
            head = (self.id("head_commit.id").or_else(|_| workflow_commit())).unwrap_or(head);
        }
        Ok(Some(Event {
            before: Some(self.id("before")?).filter(|id| !id.is_null()),
            ..self.about(reference, head)
        }))
    }
}

/// The runner sets the variables that do not apply to the empty string.
fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}

fn required<const N: usize>(names: [&str; N]) -> Result<[String; N], EventError> {
    let unset: Vec<_> = (names.into_iter().filter(|name| variable(name).is_none())).collect();
    match unset.is_empty() {
        true => Ok(names.map(|name| variable(name).unwrap_or_default())),
        false => Err(EventError::Unset(unset.join(", "))),
    }
}

fn workflow_commit() -> Result<ObjectId, EventError> {
    let id = variable("GITHUB_SHA").and_then(|id| parse_id(&id));
    id.ok_or_else(|| EventError::Unset("GITHUB_SHA (a full commit id)".to_owned()))
}

fn parse_id(hex: &str) -> Option<ObjectId> {
    ObjectId::from_hex(hex.as_bytes()).ok()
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
