//! The fake's check runs and comments. It stores them, and enforces GitHub's limits on them.

use serde_json::{Value, json};

use super::{GitHub, REPOSITORY, Request, Response};

const CONCLUSIONS: [&str; 7] = [
    "action_required",
    "cancelled",
    "failure",
    "neutral",
    "success",
    "skipped",
    "timed_out",
];

/// An item's id is its place in its list, counted from 1.
#[derive(Default)]
pub(super) struct Written {
    check_runs: Vec<Value>,
    comments: Vec<Value>,
}

impl GitHub {
    /// Each as the API shows it, with its `annotations` added.
    pub fn check_runs(&self) -> Vec<Value> {
        self.state().written.check_runs.clone()
    }

    pub fn comments(&self) -> Vec<Value> {
        self.state().written.comments.clone()
    }

    /// A person comments on the pull request.
    pub fn add_comment(&self, body: &str) {
        self.state().written.add_comment(body.into(), "User");
    }
}

fn parts(request: &Request) -> Vec<&str> {
    let path = request.path.strip_prefix(&format!("/repos/{REPOSITORY}/"));
    path.unwrap_or_default().split('/').collect()
}

fn index(id: &str) -> usize {
    id.parse::<usize>().unwrap() - 1
}

fn require(holds: bool, problem: &str) -> Result<(), Response> {
    let refusal = || Response::error(422, &format!("Invalid request. {problem}"));
    holds.then_some(()).ok_or_else(refusal)
}

fn is_text(value: &Value, max_bytes: usize) -> bool {
    let text = value.as_str();
    text.is_some_and(|text| (1..=max_bytes).contains(&text.len()))
}

impl Written {
    pub(super) fn read(&self, request: &Request) -> Option<Value> {
        match parts(request)[..] {
            ["commits", commit, "check-runs"] => {
                let name = request.query.get("check_name");
                let runs: Vec<_> = (self.check_runs.iter().rev())
                    .filter(|run| run["head_sha"] == commit)
                    .filter(|run| name.is_none_or(|name| run["name"] == **name))
                    .collect();
                Some(json!({"total_count": runs.len(), "check_runs": runs}))
            }
            ["commits", _, "status"] => {
                Some(json!({"state": "pending", "total_count": 0, "statuses": []}))
            }
            ["check-runs", id] => self.check_runs.get(index(id)).cloned(),
            ["issues", _, "comments"] => Some(self.comments.clone().into()),
            _ => None,
        }
    }

    pub(super) fn write(&mut self, request: &Request) -> Response {
        self.try_write(request).unwrap_or_else(|refusal| refusal)
    }

    fn try_write(&mut self, request: &Request) -> Result<Response, Response> {
        let body = &request.body;
        let not_found = || Response::error(404, "Not Found");
        if !body.is_object() {
            return Err(Response::error(400, "Problems parsing JSON"));
        }
        match (request.method.as_str(), &parts(request)[..]) {
            ("POST", ["check-runs"]) => {
                require(is_text(&body["name"], 255), "name")?;
                require(is_text(&body["head_sha"], 64), "head_sha")?;
                let output = &body["output"];
                require(output.is_null() || output["title"].is_string(), "title")?;
                let mut run = json!({
                    "id": self.check_runs.len() + 1, "status": "queued", "conclusion": null,
                    "output": {"annotations_count": 0}, "annotations": [],
                });
                update_run(&mut run, body)?;
                self.check_runs.push(run.clone());
                Ok(Response::json(201, &run))
            }
            ("PATCH", ["check-runs", id]) => {
                let run = self.check_runs.get_mut(index(id)).ok_or_else(not_found)?;
                update_run(run, body)?;
                Ok(Response::json(200, run))
            }
            ("POST", ["issues", _, "comments"]) => {
                require(is_text(&body["body"], 65_536), "body")?;
                let comment = self.add_comment(body["body"].clone(), "Bot");
                Ok(Response::json(201, &comment))
            }
            ("PATCH", ["issues", "comments", id]) => {
                require(is_text(&body["body"], 65_536), "body")?;
                let comment = self.comments.get_mut(index(id)).ok_or_else(not_found)?;
                comment["body"] = body["body"].clone();
                Ok(Response::json(200, comment))
            }
            _ => Err(not_found()),
        }
    }

    fn add_comment(&mut self, body: Value, author: &str) -> Value {
        let comment =
            json!({"id": self.comments.len() + 1, "body": body, "user": {"type": author}});
        self.comments.push(comment.clone());
        comment
    }
}

fn update_run(run: &mut Value, body: &Value) -> Result<(), Response> {
    let (output, conclusion) = (&body["output"], &body["conclusion"]);
    let is_known = CONCLUSIONS.iter().any(|known| conclusion == known);
    let is_open = conclusion.is_null() && body["status"] != "completed";
    require(is_known || is_open, "conclusion")?;
    let has_summary = is_text(&output["summary"], 65_535);
    require(output.is_null() || has_summary, "summary")?;
    let added = output["annotations"]
        .as_array()
        .cloned()
        .unwrap_or_default();
    require(added.len() <= 50, "No more than 50 items are allowed")?;
    added.iter().try_for_each(check_annotation)?;

    for key in ["name", "head_sha", "external_id", "status", "conclusion"] {
        if let Some(value) = body.get(key) {
            run[key] = value.clone();
        }
    }
    if is_known {
        run["status"] = "completed".into();
    }
    for key in ["title", "summary"] {
        if let Some(value) = output.get(key) {
            run["output"][key] = value.clone();
        }
    }
    let annotations = run["annotations"].as_array_mut().unwrap();
    annotations.extend(added);
    run["output"]["annotations_count"] = annotations.len().into();
    Ok(())
}

fn check_annotation(annotation: &Value) -> Result<(), Response> {
    let line = |key: &str| annotation[key].as_u64().unwrap_or(0);
    let level = annotation["annotation_level"].as_str().unwrap_or_default();
    let title = annotation["title"].as_str().unwrap_or_default();
    require(is_text(&annotation["path"], usize::MAX), "path")?;
    require(
        (1..=line("end_line")).contains(&line("start_line")),
        "lines",
    )?;
    require(["notice", "warning", "failure"].contains(&level), "level")?;
    require(title.chars().count() <= 255, "title")?;
    require(is_text(&annotation["message"], 64_000), "message")
}
