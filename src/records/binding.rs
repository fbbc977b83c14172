//! What a record is bound to. Recording and looking up both ask here, so that they agree.

use std::path::{Path, PathBuf};
use std::time::Duration;

use sha2::{Digest, Sha256};

use super::folder::{SUFFIX, TEMPORARY_PREFIX};
use super::reports::Reports;
use crate::git::content::{Glob, Selection};
use crate::git::{self, ByteSlice, ObjectId, Repo};
use crate::policy::{Check, Kind, Patterns, Policy};
use crate::text;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("its command needs a commit, and there is none yet")]
    NoCommit,
    #[error("its command needs a tag, and no one tag names the target")]
    NoTag,
}

/// A `recorded` or `attested` check.
pub struct Declared<'a> {
    pub id: &'a str,
    /// An attested check has none.
    pub run: Option<&'a [String]>,
    pub max_age: Option<Duration>,
    pub(super) junit: Option<&'a str>,
    inputs: Option<&'a Patterns>,
}

/// The question that a record answers, apart from the content.
pub struct Binding {
    pub digest: String,
    /// With its placeholders filled in.
    pub command: Vec<String>,
}

impl<'a> Declared<'a> {
    pub fn of(check: &'a Check) -> Option<Self> {
        let (run, junit, inputs, max_age) = match &check.kind {
            Kind::Recorded(keys) => (
                Some(&keys.run.0[..]),
                keys.junit.as_deref(),
                &keys.inputs,
                keys.max_age,
            ),
            Kind::Attested(keys) => (None, None, &keys.inputs, keys.max_age),
            _ => return None,
        };
        Some(Self {
            id: &check.id,
            run,
            max_age: max_age.map(|age| age.0),
            junit,
            inputs: inputs.as_ref(),
        })
    }

    pub fn needs_tag(&self) -> bool {
        self.run
            .unwrap_or_default()
            .iter()
            .any(|word| word.contains("{tag}"))
    }

    pub fn bind(&self, commit: Option<ObjectId>, tag: Option<&str>) -> Result<Binding, Error> {
        let values = [
            ("{commit}", commit.map(|id| id.to_string())),
            ("{short_commit}", commit.map(git::short)),
            ("{tag}", tag.map(str::to_owned)),
        ];
        let mut command = self.run.unwrap_or_default().to_vec();
        for (name, value) in &values {
            for word in command.iter_mut().filter(|word| word.contains(name)) {
                let missing = if commit.is_none() {
                    Error::NoCommit
                } else {
                    Error::NoTag
                };
                *word = word.replace(name, value.as_ref().ok_or(missing)?);
            }
        }
        // Stored records depend on this very text.
        let question = serde_json::json!([
            self.id,
            command,
            self.inputs.map(Patterns::written),
            self.junit
        ]);
        let digest = text::hex(&Sha256::digest(question.to_string()));
        Ok(Binding { digest, command })
    }

    /// The inputs, less what recording leaves behind: records, and the reports of every check.
    pub fn selection(
        &self,
        repo: &Repo,
        policy: &Policy,
        evidence_dir: Option<&Path>,
    ) -> Selection {
        let mut selection = Selection::new(self.inputs);
        let reports = policy
            .checks
            .iter()
            .filter_map(|check| Declared::of(check)?.junit);
        for reports in reports.filter_map(|written| Reports::new(written, repo.root()).ok()) {
            let within = path_within(repo.root(), &reports.start);
            // A pattern such as `*.xml` may also match a source, and those are tracked.
            let list = match reports.pattern.is_empty() {
                true => &mut selection.outputs,
                false => &mut selection.scratch,
            };
            list.extend(within.map(|start| Glob::new(&start, &reports.pattern)));
        }
        if let Some(folder) = evidence_dir.and_then(|folder| path_within(repo.root(), folder)) {
            let own = [format!("*/*{SUFFIX}"), format!("*/{TEMPORARY_PREFIX}*")];
            selection
                .outputs
                .extend(own.map(|files| Glob::new(&folder, &files)));
            // Naming a folder of sources by mistake must not take them out of the inputs.
            selection
                .scratch
                .extend((!folder.is_empty()).then(|| Glob::new(&folder, "**")));
        }
        selection
    }
}

/// `path`, which need not exist, as git would name it, if it is below `root`.
fn path_within(root: &Path, path: &Path) -> Option<Vec<u8>> {
    let real = |path: &Path| -> Option<PathBuf> {
        gix::path::realpath(std::path::absolute(path).ok()?).ok()
    };
    let (root, path) = (real(root)?, real(path)?);
    let names = path
        .strip_prefix(root)
        .ok()?
        .iter()
        .map(|name| name.as_encoded_bytes().as_bstr());
    Some(gix::bstr::join("/", names))
}

/// The tag among `names` that leads to `commit`, or else the only tag that does.
pub fn tag_of(repo: &Repo, commit: ObjectId, names: &[&str]) -> git::Result<Option<String>> {
    let mut tags = repo.refs_under("refs/tags/")?;
    tags.retain(|(_, id)| repo.store().peel(*id).is_ok_and(|(id, _)| id == commit));
    if tags.len() > 1 {
        tags.retain(|(tag, _)| {
            names
                .iter()
                .any(|name| name.strip_prefix("refs/tags/").unwrap_or(name) == tag)
        });
    }
    Ok(tags.pop().filter(|_| tags.is_empty()).map(|(name, _)| name))
}
