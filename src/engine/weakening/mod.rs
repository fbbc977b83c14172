//! Tells when a target that is judged by its own rules asks less of itself than the base does.

mod allowances;
mod on_server;
mod policy;
mod signers;

use std::sync::Arc;
use std::time::Duration;

use super::builder::ReceiptBuilder;
use super::effects::Grader;
use super::policies::Policies;
use super::{Plan, PolicySource, Run, Selection};
use crate::checks::{Answer, Check, Draft, Kind, Policy, Whereabouts, admission};
use crate::git::ObjectId;
use crate::model::codes::Code;
use crate::revision::{Candidate, Destination, Form, Target};
use crate::support::text;
use policy::LooserPolicy;

/// A target whose checks have answered.
pub struct Judged<'a> {
    pub run: &'a Run,
    pub policies: &'a Policies<'a>,
    pub candidate: &'a Candidate,
    pub target: &'a Target,
    /// The policy that has judged it.
    pub chosen: &'a Arc<Policy>,
    pub plan: &'a Plan,
    pub reader: &'a Whereabouts,
}

impl Judged<'_> {
    pub fn report_weakening(&self, builder: &mut ReceiptBuilder<'_>) {
        if let Destination::Receiving(reception) = &self.run.destination {
            let mut drafts = Vec::from_iter(on_server::lowered(self, reception));
            let earlier = || {
                let (_, tip) = reception.default_branch()?;
                (reception.decides_policy(&self.target.reference)).then(|| vec![tip])
            };
            drafts.extend(signers::added(self.chosen, self.target, earlier));
            if !self.chosen.is_floor {
                drafts.extend(allowances::added(
                    self.target,
                    builder.findings_of_target().1,
                ));
            } else if !self.chosen.severity.contains_key(&Code::PolicyWeakened) {
                // The floor stays as it is, so this is the repository's own affair.
                drafts.clear();
            }
            return self.add_graded(drafts, self.chosen, builder);
        }
        let is_own_judge = matches!(self.run.policy, PolicySource::Target)
            && self.run.request.policy_file.is_none()
            && matches!(self.candidate.form, Form::Commit | Form::Uncommitted)
            && !matches!(self.run.selection, Selection::BuiltIn(_));
        if !is_own_judge {
            return;
        }
        let (found, excepted) = builder.findings_of_target();
        let mut drafts = allowances::added(self.target, excepted);
        // What the base has since struck out is not this target's doing.
        let earlier = || {
            let fork = self.target.fork_point().ok()??;
            Some(vec![fork, self.target.base_commit()?])
        };
        drafts.extend(signers::added(self.chosen, self.target, earlier));
        let comparison = LooserPolicy::of(self, found);
        drafts.extend(
            comparison
                .as_ref()
                .map(|one| one.draft(self.chosen, self.plan, found)),
        );
        if drafts.is_empty() {
            return;
        }
        // Only the base's severities and exceptions act on these findings.
        let judge = (comparison.map(|one| one.judge))
            .or_else(|| self.policy_in(self.target.base_commit()?))
            .unwrap_or_else(|| Arc::new(Policy::defaults()));
        self.add_graded(drafts, &judge, builder);
    }

    fn add_graded(&self, drafts: Vec<Draft>, judge: &Policy, builder: &mut ReceiptBuilder<'_>) {
        if drafts.is_empty() {
            return;
        }
        let check = Check {
            owner: "repo".to_owned(),
            ..Check::of_kind("policy", Kind::Admission(admission::Admission::default()))
        };
        let grader = Grader {
            request: &self.run.request,
            policy: judge,
            check: &check,
            reader: self.reader,
        };
        let answer = Answer {
            drafts,
            ..Answer::default()
        };
        builder.add_about_policy(grader.grade(answer, Duration::ZERO));
    }

    /// `None` if the commit's policy is invalid, and so sets no bar.
    fn policy_in(&self, commit: ObjectId) -> Option<Arc<Policy>> {
        let found = self.policies.in_commit(&self.target.repo, commit);
        found.unwrap_or_else(|| self.policies.defaults()).ok()
    }
}

fn listed(draft: Draft, lines: &[String], limit: usize) -> Draft {
    let more = (lines.len() > limit).then(|| format!("and {} more", lines.len() - limit));
    let lines = lines.iter().take(limit).chain(&more);
    lines.fold(draft, |draft, line| {
        draft.detail(format!("- {}", text::plain(line)))
    })
}
