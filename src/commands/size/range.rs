//! Measures what a range adds: the blobs that are reachable from its tip but not from its base.

use serde::Serialize;

use super::SizeRequest;
use super::report::{self, HeavyPath, SizeFinding, Sum};
use super::rows::{Table, counted, heaviest, shown};
use super::weights::Weights;
use crate::git::{self, Repo};
use crate::model::vocabulary::Verdict;
use crate::support::text::bytes;

#[derive(Serialize)]
pub struct RangeReport {
    schema: &'static str,
    pub status: Verdict,
    pub(super) complete: bool,
    pub(super) findings: Vec<SizeFinding>,
    #[serde(skip)]
    pub(super) repository: String,
    base: String,
    revisions: Vec<String>,
    commits: u64,
    added: Sum,
    folders: Vec<HeavyPath>,
    files: Vec<HeavyPath>,
}

pub fn measure(repo: &Repo, base: &str, request: &SizeRequest<'_>) -> git::Result<RangeReport> {
    let revisions = match request.revisions {
        [] => vec!["HEAD".to_owned()],
        given => given.to_vec(),
    };
    let commit = |revision: &str| repo.refs().resolve(revision).map(|(commit, _)| commit);
    let tips = revisions.iter().map(|revision| commit(revision));
    let (tips, base_commit) = (tips.collect::<git::Result<Vec<_>>>()?, commit(base)?);
    let trees = repo.trees_to_scan(&tips)?;

    let graph = repo.scan(&[&tips[..], &[base_commit]].concat(), request.progress)?;
    let _activity = request.progress.begin("walking history");
    let (history, known) = (graph.history(&tips)?, graph.history(&[base_commit])?);
    let new = history
        .every_blob
        .iter()
        .filter(|blob| !known.holds(**blob));
    let weights = Weights::of_blobs(&history, new.copied(), &graph.history_of_trees(&trees)?);
    let gaps = Some(history.gaps()).filter(|gaps| !gaps.is_empty());
    let gaps = gaps.unwrap_or_else(|| known.gaps());
    let findings =
        Vec::from_iter((gaps.iter()).map(|gap| SizeFinding::of_error(gap, request.reader)));
    Ok(RangeReport {
        schema: "closeout.size.range.v1",
        status: report::health(&findings),
        complete: findings.is_empty(),
        findings,
        repository: super::name_of(repo),
        base: base.to_owned(),
        revisions,
        commits: repo.history().range(&tips, &[base_commit])?.commits.len() as u64,
        added: weights.total().into(),
        folders: weights.heaviest(true, request.ranking),
        files: weights.heaviest(false, request.ranking),
    })
}

impl RangeReport {
    pub(super) fn summary(&self) -> String {
        format!(
            "{}..{} adds {}{} in {}, {} on disk, by {}",
            shown(&self.base),
            shown(&self.revisions.join(", ")),
            if self.complete { "" } else { "about " },
            bytes(self.added.bytes),
            counted(self.added.count, "blob"),
            bytes(self.added.disk_bytes),
            counted(self.commits, "commit"),
        )
    }

    pub(super) fn tables(&self) -> [Table; 2] {
        [
            heaviest("By folder", &self.folders, "/"),
            heaviest("By file", &self.files, ""),
        ]
    }
}
