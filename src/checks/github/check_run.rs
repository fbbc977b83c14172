//! `github_check`: the newest check run of a name succeeded on this commit.

use super::{Inquiry, word};
use crate::checks::{Answer, CheckKind, Context};
use crate::forge::Progress;
use crate::policy::reader::Table;
use crate::policy::suspect::Syntax;

/// A check run that must have succeeded for this commit.
#[derive(Clone, Debug, schemars::JsonSchema)]
pub struct CheckRun {
    pub name: String,
}

impl CheckKind for CheckRun {
    fn read(table: &Table<'_>) -> Option<Self> {
        table.doubt(Syntax::Text, &["name"]);
        table.require("name", "\"test\"").map(|name| Self { name })
    }

    fn run(&self, context: &Context<'_>) -> Answer {
        context.observe(format!("GitHub check {}", self.name), |answer| {
            let github = Inquiry::begin(context)?;
            let (name, commit) = (context.expand(&self.name)?, github.short_commit());
            let Some(runs) = github.ask(|project| project.check_runs(github.commit, &name))? else {
                let message = format!("GitHub does not have the commit {commit}");
                return Err(github.unknown(message, "push it"));
            };
            // Ids grow with time, and a run that is still queued has no date.
            let Some(run) = runs.into_iter().max_by_key(|run| run.id) else {
                let message = format!("GitHub has no check named {name} on {commit}");
                return Err(github.unknown(message, "run its workflow on this commit"));
            };
            answer.fact("check_run_id", run.id);
            let message = |verb| {
                format!(
                    "the check {name} on {commit} {verb} {}",
                    word(&run.state.word)
                )
            };
            match run.state.progress {
                Progress::Succeeded => Ok(run.state.word),
                Progress::Pending => Err(github.unknown(message("is"), "wait for it")),
                Progress::Failed => Err(github.failed(
                    message("ended as"),
                    "read its log, mend it and run it again",
                )),
                Progress::Inconclusive => {
                    Err(github.unknown(message("ended as"), "have it really run on this commit"))
                }
            }
        })
    }
}
