//! Joins what the rules find in history with what they find in the tree, and says of each finding
//! whether the tree still holds it.

use std::collections::HashMap;

use serde_json::Value;

use crate::engine::{self, Run, ScopeError};
use crate::git::{Node, ObjectId, Repo};
use crate::model::codes::Code;
use crate::model::receipt::{Finding, Receipt};
use crate::origins::audit;
use crate::support::text;

const MAX_COMPARED_BYTES: u64 = 64 << 20;
/// A shorter word could stand anywhere.
const MIN_TELLING_WORD: usize = 20;

pub fn run(history: &Run) -> Result<Receipt, ScopeError> {
    let mut receipt = engine::run(history)?;
    let (Some(Ok(first)), Some(run)) = (history.candidates.first(), audit::of_tree(history)) else {
        return Ok(receipt);
    };
    let present = engine::run(&run)?;
    receipt.worsen(present.verdicts());
    receipt.duration_ms += present.duration_ms;
    if let Some(target) = receipt.targets.first_mut() {
        target.worsen(present.verdicts());
    }
    for (check, other) in receipt.checks.iter_mut().zip(&present.checks) {
        check.worsen(other.verdicts());
        check.outcome = check.outcome.max(other.outcome);
    }
    let files = TipFiles {
        repo: &first.repo,
        tip: first.commit(),
    };
    files.join(&mut receipt.findings, present.findings);
    files.join(&mut receipt.excepted, present.excepted);
    Ok(receipt)
}

struct TipFiles<'a> {
    repo: &'a Repo,
    tip: Option<ObjectId>,
}

/// What tells an offender from others of its code, wherever it is moved.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Text(String),
    Object(ObjectId),
    Path(Vec<u8>),
    Message(String),
}

impl TipFiles<'_> {
    fn join(&self, all: &mut Vec<Finding>, present: Vec<Finding>) {
        let mut known: HashMap<_, Vec<usize>> = HashMap::new();
        for (at, finding) in present.iter().enumerate() {
            let place = path_of(finding).map(Identity::Path);
            for identity in self.identities(finding, self.tip).into_iter().chain(place) {
                known.entry((&finding.code, identity)).or_default().push(at);
            }
        }
        let mut is_told = vec![false; present.len()];
        for finding in all.iter_mut() {
            let commit = finding.commit.as_ref().and_then(|id| id.parse().ok());
            let own = self.identities(finding, commit.or(self.tip));
            let twins = |identity| known.get(&(&finding.code, identity)).cloned();
            // The tree's finding about a file may name only the first of its offending lines.
            let is_in_file = || {
                let (Some(Identity::Text(mark)), Some(path)) = (own.first(), path_of(finding))
                else {
                    return false;
                };
                let content = || self.content(self.node(self.tip, &path)?);
                twins(Identity::Path(path.clone())).is_some()
                    && content().is_some_and(|content| content.contains(mark))
            };
            let is_in_file = is_in_file();
            let same = Vec::from_iter(own.into_iter().filter_map(twins).flatten());
            same.iter().for_each(|at| is_told[*at] = true);
            say_where(finding, is_in_file || !same.is_empty());
        }
        for (mut finding, _) in present.into_iter().zip(is_told).filter(|(_, told)| !told) {
            say_where(&mut finding, true);
            all.push(finding);
        }
    }

    fn identities(&self, finding: &Finding, commit: Option<ObjectId>) -> Vec<Identity> {
        let Some(path) = path_of(finding).filter(|_| is_about_files(finding)) else {
            return vec![Identity::Message(finding.message.clone())];
        };
        if let Some(crowd) = finding.evidence.get("paths").and_then(Value::as_array) {
            let paths = crowd.iter().filter_map(Value::as_str);
            let identities = paths.flat_map(|path| {
                let object = (self.node(commit, path.as_bytes())).map(|node| node.id);
                let object = object
                    .filter(|id| !id.is_empty_blob())
                    .map(Identity::Object);
                object.into_iter().chain([Identity::Path(path.into())])
            });
            return identities.collect();
        }
        let node = self.node(commit, &path);
        let mark = || mark_at(&self.content(node?)?, finding.line?);
        if let Some(mark) = finding.line.and_then(|_| mark()) {
            return vec![Identity::Text(mark)];
        }
        let content = node.filter(|node| !node.id.is_empty_blob());
        // Each version of a large file is an offender of its own.
        let is_of_version = finding.known_code() == Some(Code::FileTooLarge)
            && node.is_some_and(|node| node.kind.is_blob());
        let object = content.map(|node| Identity::Object(node.id));
        Vec::from_iter((object.into_iter()).chain((!is_of_version).then_some(Identity::Path(path))))
    }

    fn node(&self, commit: Option<ObjectId>, path: &[u8]) -> Option<Node> {
        let tree = self.repo.tree_of(commit?).ok()?;
        self.repo.store().lookup(tree, path).ok()?
    }

    fn content(&self, node: Node) -> Option<String> {
        let store = self.repo.store();
        let is_small = node.kind.is_blob() && store.size(node.id).ok()? <= MAX_COMPARED_BYTES;
        let bytes = is_small.then(|| store.blob(node.id).ok())??;
        Some(text::decode_lossy(&bytes))
    }
}

/// The most telling part of a line: its longest word if that is long, or else all of it.
fn mark_at(content: &str, line: usize) -> Option<String> {
    let mut lines = content.lines().skip(line.checked_sub(1)?);
    let first = lines.next()?;
    // Every armoured key opens alike.
    let body = lines.take(if first.contains("BEGIN") { 5 } else { 0 });
    let is_apart = |c: char| !c.is_ascii_alphanumeric() && !"_-+/".contains(c);
    let words = [first]
        .into_iter()
        .chain(body)
        .flat_map(|line| line.split(is_apart));
    let words = words.filter(|word| word.len() >= MIN_TELLING_WORD);
    let longest = words.max_by_key(|word| word.len());
    Some(longest.unwrap_or(first.trim()).to_owned())
}

fn path_of(finding: &Finding) -> Option<Vec<u8>> {
    let as_text = || finding.path.clone().map(String::into_bytes);
    finding.exact_path().or_else(as_text)
}

/// As opposed to a fault of the run or of its policy.
fn is_about_files(finding: &Finding) -> bool {
    finding.check != "policy"
        && (finding.known_code())
            .is_some_and(|code| code.rule().can_be_softened() && code != Code::ExceptionExpired)
}

fn say_where(finding: &mut Finding, is_in_tree: bool) {
    if !is_about_files(finding) {
        return;
    }
    let sentence = match is_in_tree {
        true => "It is still in the tree.",
        false => "It is no longer in the tree, only in history.",
    };
    finding.detail = Some(match finding.detail.take() {
        Some(detail) => format!("{detail}\n{sentence}"),
        None => sentence.to_owned(),
    });
    (finding.evidence).insert("in_tree".to_owned(), is_in_tree.into());
}
