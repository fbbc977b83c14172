//! What a check hands back, before the policy's exceptions and severities are applied.

use serde_json::Value;

use super::{Offender, Step};
use crate::git::{self, BString, ObjectId};
use crate::model::codes::Code;
use crate::model::receipt::{Facts, Observation, Remarks};
use crate::model::vocabulary::{Effect, Outcome};
use crate::policy::Problem;
use crate::support::text;

#[derive(Debug, Default)]
pub struct Answer {
    pub drafts: Vec<Draft>,
    pub facts: Facts,
    /// Set it only where the findings do not tell. With none a check passes; a finding that blocks
    /// health makes it `block`, an unverified one `unknown`, and any other `fail`.
    pub outcome: Option<Outcome>,
    /// What the evidence was. Its age is filled in if left out, and so is how to settle an unknown.
    pub observation: Option<Observation>,
    /// What would settle an unknown, if not the step of its first unverified finding.
    pub settle: Option<Step>,
    pub remarks: Remarks,
    /// The policy's command, if it was started.
    pub command_run: Option<Vec<String>>,
    /// The check gave its answer without consulting its source.
    pub was_not_invoked: bool,
}

impl Answer {
    pub fn of(draft: Draft) -> Self {
        let mut answer = Self::default();
        answer.add(draft);
        answer
    }

    pub fn add(&mut self, draft: Draft) {
        self.drafts.push(draft);
    }

    /// Several rules can trip over the same fault.
    pub fn add_once(&mut self, draft: Draft) {
        let is_same = |other: &Draft| other.code == draft.code && other.message == draft.message;
        if !self.drafts.iter().any(is_same) {
            self.add(draft);
        }
    }

    pub fn fact(&mut self, name: &str, value: impl Into<Value>) {
        self.facts.insert(name.to_owned(), value.into());
    }
}

/// A finding, as its check sees it.
#[derive(Clone, Debug)]
pub struct Draft {
    pub code: Code,
    pub message: String,
    pub next: Step,
    /// Replaces `next` when the finding stops the push, and only then may advise a rewrite.
    pub next_if_blocked: Option<Step>,
    /// The files that the run's plan has to fix if the finding blocks.
    pub offenders: Vec<Offender>,
    /// No comment can excuse it, so the report offers an exception for its path.
    pub suggests_exception: bool,
    pub detail: Option<String>,
    pub path: Option<BString>,
    pub line: Option<usize>,
    pub column: Option<usize>,
    pub commit: Option<ObjectId>,
    pub evidence: Facts,
    /// The size or the number that is over a limit.
    pub amount: Option<u64>,
    /// This case is milder than its code: neither effect exceeds this.
    pub at_most: Effect,
    /// This case is worse than its code: its effect on convergence is never less than this. If
    /// that is a block, no exception covers it either.
    pub at_least: Effect,
    /// The index of an exception that covers it, where the code and path alone do not show that.
    pub excused_by: Option<usize>,
    /// The line that it is about holds an allowance, which excuses it as an exception would.
    pub is_allowed_in_place: bool,
    /// Going online is all that it takes to get an answer.
    pub awaits_network: bool,
    /// Who takes the next step, if not the check's owner.
    pub owner: Option<String>,
    /// A provider's own code and effect on health, which stand in for those of `code`.
    pub foreign: Option<(String, Effect)>,
}

impl Draft {
    pub fn new(code: Code, message: impl Into<String>, next: impl Into<Step>) -> Self {
        Self {
            code,
            message: message.into(),
            next: next.into(),
            next_if_blocked: None,
            offenders: Vec::new(),
            suggests_exception: false,
            detail: None,
            path: None,
            line: None,
            column: None,
            commit: None,
            evidence: Facts::new(),
            amount: None,
            at_most: Effect::Block,
            at_least: Effect::Pass,
            excused_by: None,
            is_allowed_in_place: false,
            awaits_network: false,
            owner: None,
            foreign: None,
        }
    }

    pub fn detail(mut self, detail: impl Into<String>) -> Self {
        let detail = detail.into();
        self.detail = Some(match self.detail {
            Some(earlier) => format!("{earlier}\n{detail}"),
            None => detail,
        });
        self
    }

    pub fn path(mut self, path: impl Into<BString>) -> Self {
        self.path = Some(path.into());
        self
    }

    pub fn line(mut self, line: impl Into<Option<usize>>) -> Self {
        self.line = line.into();
        self
    }

    pub fn commit(mut self, commit: impl Into<Option<ObjectId>>) -> Self {
        self.commit = commit.into();
        self
    }

    pub fn evidence(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.evidence.insert(name.to_owned(), value.into());
        self
    }

    pub fn amount(mut self, amount: u64) -> Self {
        self.amount = Some(amount);
        self.evidence("value", amount)
    }

    pub fn at_most(mut self, effect: Effect) -> Self {
        self.at_most = effect;
        self
    }

    pub fn at_least(mut self, effect: Effect) -> Self {
        self.at_least = effect;
        self
    }

    /// A mistake in a file that a person wrote.
    pub fn of_problem(code: Code, file: &str, problem: &Problem) -> Self {
        let Problem {
            line,
            column,
            message,
            hint,
        } = problem;
        let mut draft = Self::new(code, format!("{file}:{line}:{column}: {message}"), hint);
        draft.column = Some(*column);
        draft.path(file).line(*line)
    }

    /// What it means for a run that a repository could not be read.
    pub fn of_git_error(error: &git::Error) -> Self {
        use git::Error;
        let (code, next) = match error {
            Error::NoRepository(_) => (
                Code::RepositoryUnreadable,
                "run closeout inside a repository, or name one with -C DIR".into(),
            ),
            // This one is about no repository that git will enter, so it takes no -C.
            Error::DubiousOwnership(folder) => (
                Code::RepositoryUnreadable,
                Step::say(format!(
                    "if you trust it: git config --global --add safe.directory {}",
                    text::shell_path(folder)
                )),
            ),
            Error::Unborn(_) => (
                Code::TargetNotFound,
                Step::say("make the first commit: ").git("commit --allow-empty -m 'First commit'"),
            ),
            Error::BadRevision(_) => (
                Code::TargetNotFound,
                Step::say("check the spelling against `")
                    .git("branch --all")
                    .then("` and `")
                    .git("tag")
                    .then("`, or fetch it"),
            ),
            Error::NotFetched(_) => (
                Code::HistoryIncomplete,
                Step::say("fetch the missing objects: ").git("fetch --refetch --no-filter"),
            ),
            Error::Shallow(_) | Error::NotInCheckout(_) => (
                Code::HistoryIncomplete,
                Step::say("fetch the rest: ")
                    .git("fetch --unshallow")
                    .then(", or run with --freshness live"),
            ),
            Error::Missing(_) | Error::Corrupt { .. } | Error::Unreadable { .. } => (
                Code::RepositoryUnreadable,
                Step::say("find the damage with `")
                    .git("fsck")
                    .then("`, and restore what it names from another clone"),
            ),
            Error::PastLimit { .. } => (
                Code::RepositoryUnreadable,
                "rewrite the commits that bring that object in, so that they do without it".into(),
            ),
            Error::Command { .. } => (
                Code::RepositoryUnreadable,
                Step::say("check that git is installed and works here: ").git("status"),
            ),
        };
        Self::new(code, error.to_string(), next)
    }
}
