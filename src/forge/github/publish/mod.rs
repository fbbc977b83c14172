//! Posts a receipt: check runs and a comment through the API, and workflow commands for whatever
//! did not get there. Nothing here changes a verdict.

mod check_run;
mod comment;

use std::time::Duration;

use super::client::{self, RETRY_PAUSES};
use super::{Client, Error, Slug, runner};
use crate::git::ObjectId;
use crate::model::receipt::Receipt;
use crate::model::vocabulary::{Effect, Stage};
use crate::report::github::{self, Annotation, Question};
use crate::support::text;

/// Where a receipt is posted.
pub struct Venue {
    pub commit: Option<ObjectId>,
    pub pull_request: Option<u64>,
    /// The commit is proposed, or on another branch than the default one.
    pub is_topic: bool,
}

pub struct Publication<'a> {
    pub receipt: &'a Receipt,
    pub venue: Venue,
    /// The answers to annotate.
    pub questions: &'a [Question],
    /// What the run was narrowed to, if it was.
    pub scope: Option<String>,
    /// Whether convergence blocks on what the scope leaves out, and so speaks for the whole.
    pub gaps_block: bool,
    pub check_runs: bool,
    pub comment: bool,
    /// For all requests together.
    pub time: Duration,
}

pub struct Published {
    /// The workflow commands to print.
    pub commands: String,
    /// A sentence for each of the runner's files that could not be written.
    pub unwritten: Vec<String>,
}

struct Api {
    client: Client,
    repository: Slug,
}

impl Publication<'_> {
    pub fn publish(&self) -> Published {
        let annotations = |q: &Question| (*q, q.annotations(self.receipt));
        let mut unposted: Vec<_> = self.questions.iter().map(annotations).collect();
        let mut notes = Vec::new();
        match self.connect() {
            Ok(Some(api)) => self.post(&api, &mut unposted, &mut notes),
            Ok(None) if self.comment && self.venue.pull_request.is_some() => {
                let note = "No comment was posted, because GITHUB_TOKEN is not set.";
                notes.push((Effect::Note, note.to_owned()));
            }
            Ok(None) => {}
            Err(error) => notes.push(failure("Nothing was posted through the API", &error, "")),
        }
        let outputs = runner::write_outputs(self.receipt).err();
        let mut unwritten = Vec::from_iter(
            outputs.map(|error| format!("The step's outputs are incomplete: {error}.")),
        );
        let sentences = notes.iter().map(|(_, note)| note).chain(&unwritten);
        let sentences: Vec<_> = sentences.map(String::as_str).collect();
        if let Err(error) = runner::write_summary(self.receipt, &sentences) {
            unwritten.push(format!("The step summary was not written: {error}."));
        }
        notes.extend(unwritten.iter().map(|note| (Effect::Block, note.clone())));
        Published {
            commands: github::commands(self.receipt, &unposted, &notes),
            unwritten,
        }
    }

    /// `None` with no token, or with nothing to post.
    fn connect(&self) -> Result<Option<Api>, Error> {
        if !(self.check_runs || self.comment) || client::token().is_none() {
            return Ok(None);
        }
        let client = Client::from_env(self.time)?;
        let repository = Slug::of_workflow()
            .ok_or_else(|| Error::Setup("GITHUB_REPOSITORY is not OWNER/NAME".to_owned()))?;
        Ok(Some(Api { client, repository }))
    }

    fn post(
        &self,
        api: &Api,
        unposted: &mut Vec<(Question, Vec<Annotation>)>,
        notes: &mut Vec<(Effect, String)>,
    ) {
        if let Some(commit) = self.venue.commit.filter(|_| self.check_runs) {
            while let Some((question, annotations)) = unposted.first_mut() {
                let run = check_run::CheckRun {
                    api,
                    receipt: self.receipt,
                    question: *question,
                    name: self.name(*question),
                    commit,
                };
                if let Err(error) = run.post(annotations) {
                    let what = "Check runs could not be posted in full, so this job carries the \
                                annotations";
                    notes.push(failure(what, &error, "checks: write"));
                    break;
                }
                unposted.remove(0);
            }
        }
        if let Some(number) = self.venue.pull_request.filter(|_| self.comment)
            && let Err(error) =
                comment::keep(api, number, &self.name(Question::Convergence), self.receipt)
        {
            notes.push(failure(
                "The comment was not posted",
                &error,
                "pull-requests: write",
            ));
        }
    }

    /// Only a run that asks all that a pull request is asked gets the name that a rule requires.
    fn name(&self, question: Question) -> String {
        let stage = self.receipt.stage;
        let stage =
            (self.venue.is_topic && stage != Stage::Merge).then(|| format!("stage {stage}"));
        let is_whole = self.gaps_block && question == Question::Convergence;
        let scope = self.scope.clone().filter(|_| !is_whole);
        let limits: Vec<_> = stage.into_iter().chain(scope).collect();
        if limits.is_empty() {
            return format!("closeout / {question}");
        }
        let limits = text::plain(&limits.join("; "));
        format!("closeout / {question} ({})", text::shorten(&limits, 200))
    }
}

fn failure(what: &str, error: &Error, permission: &str) -> (Effect, String) {
    match error {
        Error::Refused { status: 403, .. } | Error::NotFound => {
            let why = format!("It takes `{permission}`, which a fork's pull request never has");
            (Effect::Note, format!("{what}. {error}. {why}."))
        }
        _ => (Effect::Warn, format!("{what}. {error}.")),
    }
}

impl Api {
    /// Makes a write take effect once. When its answer is lost, `look` tells whether it did.
    fn write_once<T>(
        &self,
        write: impl Fn() -> Result<T, Error>,
        look: impl Fn() -> Result<Option<T>, Error>,
    ) -> Result<T, Error> {
        let mut pauses = RETRY_PAUSES.into_iter();
        loop {
            let error = match write() {
                Err(error) if error.is_transient() => error,
                result => return result,
            };
            let may_retry = pauses.next().is_some_and(|time| self.client.pause(time));
            match look() {
                Ok(Some(done)) => return Ok(done),
                Ok(None) if may_retry => {}
                _ => return Err(error),
            }
        }
    }
}
