//! Posts one verdict, with its annotations, as a GitHub check run.

use std::hash::{BuildHasher, RandomState};

use serde::Deserialize;
use serde_json::{Value, json};

use super::checks;
use crate::forge::site::RepositoryApi;
use crate::forge::{Result, VerdictPost};
use crate::model::vocabulary::{Effect, Verdict};
use crate::report::annotation::Annotation;
use crate::report::markdown;
use crate::support::text::count;

const ANNOTATIONS_PER_REQUEST: usize = 50;
/// With this limit, two check runs take at most 40 requests, which is half of what GitHub allows in
/// a minute.
const MAX_ANNOTATIONS: usize = 1000;

#[derive(Deserialize)]
struct Posted {
    id: u64,
    external_id: Option<String>,
}

#[derive(Deserialize)]
struct RunningCheck {
    output: Output,
}

#[derive(Deserialize)]
struct Output {
    annotations_count: usize,
}

pub fn post(
    repository: &RepositoryApi<'_>,
    post: &VerdictPost<'_>,
    annotations: &mut Vec<Annotation>,
) -> Result<()> {
    // An annotation needs a file. A finding without one appears only in the summary.
    let on_files: Vec<_> = annotations.iter().filter(|a| a.path.is_some()).collect();
    let all: Vec<_> = (on_files.iter().take(MAX_ANNOTATIONS).map(|a| encode(a))).collect();
    let limit = markdown::COMMENT_BYTES;
    let mut summary = markdown::document(post.receipt, &[post.question], limit);
    if let more @ 1.. = on_files.len() - all.len() {
        summary += &format!("\nNot annotated: {}.\n", count(more, "more finding"));
    }
    let title = post.question.headline(post.receipt);
    let output =
        |batch: &[Value]| json!({"title": title, "summary": summary, "annotations": batch});

    let mut batches = all.chunks(ANNOTATIONS_PER_REQUEST);
    let first = batches.next().unwrap_or_default();
    let id = create(repository, post, output(first))?;
    let mut sent = first.len();
    let result = batches.try_for_each(|batch| {
        append(repository, id, output(batch), sent + batch.len())?;
        sent += batch.len();
        Ok(())
    });
    let mut on_files = 0;
    annotations.retain(|annotation| {
        on_files += usize::from(annotation.path.is_some());
        annotation.path.is_none() || on_files > sent
    });
    result
}

/// Creates the check run as already completed, so that a later failure cannot leave it pending.
fn create(repository: &RepositoryApi<'_>, post: &VerdictPost<'_>, output: Value) -> Result<u64> {
    let client = &repository.client;
    let conclusion = match post.question.verdict(post.receipt) {
        Verdict::Pass => "success",
        Verdict::Warn => "neutral",
        Verdict::Block => "failure",
        Verdict::NotApplicable => "skipped",
    };
    // This random id tells the new run from an earlier one with the same name.
    let mark = format!("closeout-{:016x}", RandomState::new().hash_one(&post.name));
    let body = json!({
        "name": post.name, "head_sha": post.commit.to_string(), "external_id": mark,
        "status": "completed", "conclusion": conclusion, "output": output,
    });
    let look = || {
        let route = checks::runs_route(repository, post.commit, &post.name);
        let runs: Vec<Posted> = client.get_all(&route, Some("check_runs"))?;
        Ok(runs
            .into_iter()
            .find(|run| run.external_id.as_ref() == Some(&mark)))
    };
    let write = || client.post(&repository.route("check-runs"), &body);
    Ok(client.write_once(write, look)?.id)
}

/// Adds a batch of annotations to a check run. `total` is how many the run has afterwards.
fn append(repository: &RepositoryApi<'_>, id: u64, output: Value, total: usize) -> Result<()> {
    let client = &repository.client;
    let route = repository.route("check-runs").segment(id);
    let body = json!({ "output": output });
    let look = || {
        let run: RunningCheck = client.get(&route)?;
        Ok((run.output.annotations_count >= total).then_some(()))
    };
    client.write_once(|| client.patch::<Posted>(&route, &body).map(drop), look)
}

fn encode(annotation: &Annotation) -> Value {
    let level = match annotation.level {
        Effect::Block => "failure",
        Effect::Warn => "warning",
        Effect::Note | Effect::Pass => "notice",
    };
    let line = annotation.line.unwrap_or(1).min(i32::MAX as usize);
    json!({
        "path": annotation.path, "start_line": line, "end_line": line,
        "annotation_level": level, "title": annotation.title, "message": annotation.message,
    })
}
