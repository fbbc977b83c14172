//! The read-backs that ask GitHub: a check run, a release and a deployment.

pub mod check_run;
pub mod deployment;
pub mod release;

use super::{Context, Draft, Step, Stop};
use crate::forge::github::{Client, Error, Slug};
use crate::git::{self, ObjectId, Place};
use crate::model::codes::Code;
use crate::support::text;

/// One check's questions to GitHub about the target's commit.
struct Inquiry<'a> {
    context: &'a Context<'a>,
    client: Client,
    repository: Slug,
    commit: ObjectId,
}

impl<'a> Inquiry<'a> {
    fn begin(context: &'a Context<'a>) -> Stop<Self> {
        context.need_network()?;
        let commit = context.revision()?.commit;
        let repository = repository_of(context)?;
        let client = Client::from_env(context.check.timeout.0).map_err(|e| unable(context, &e))?;
        if !client.has_token() {
            let message = format!("{} cannot ask GitHub without a token", context.check.id);
            return Err(unknown(context, message, "set GITHUB_TOKEN or GH_TOKEN"));
        }
        Ok(Self {
            context,
            client,
            repository,
            commit,
        })
    }

    fn is_target(&self, id: &str) -> bool {
        ObjectId::from_hex(id.as_bytes()).is_ok_and(|id| id == self.commit)
    }

    fn short_commit(&self) -> String {
        git::short(self.commit)
    }

    fn answered<T>(&self, result: Result<T, Error>) -> Stop<T> {
        result.map_err(|error| unable(self.context, &error))
    }

    fn unknown(&self, message: String, first: &str) -> Box<Draft> {
        unknown(self.context, message, first)
    }

    fn failed(&self, message: String, first: &str) -> Box<Draft> {
        Draft::new(
            Code::EvidenceFailed,
            message,
            then_rerun(self.context, first),
        )
        .into()
    }
}

/// The repository that a check asks about: the policy's `identity`, else the workflow's, else
/// the home remote's.
pub fn repository_of(context: &Context<'_>) -> Stop<Slug> {
    let declared = || {
        let identity = context.policy.repository.identity.as_ref()?;
        Slug::of_place(&Place::of_identity(&identity.value, context.folder))
    };
    let home = || {
        let (name, remotes) = (
            context.target.ok()?.home.as_ref()?,
            context.repo().ok()?.remotes(),
        );
        let home = remotes.iter().find(|remote| remote.name == *name)?;
        home.fetch_places.iter().find_map(Slug::of_place)
    };
    let found = declared().or_else(Slug::of_workflow).or_else(home);
    found.ok_or_else(|| {
        let id = &context.check.id;
        let message = format!("{id} cannot tell which repository on GitHub to ask about");
        let next = Step::say(
            "set identity = \"github.com/OWNER/NAME\" under [repository] (for another host, \
                 also GITHUB_API_URL), then: ",
        )
        .append(context.rerun(""));
        Draft::new(Code::EvidenceMissing, message, next).into()
    })
}

/// Not being able to ask says nothing of the answer.
fn unable(context: &Context<'_>, error: &Error) -> Box<Draft> {
    let message = format!("{} got no answer. {error}", context.check.id);
    unknown(context, message, error.next_step())
}

fn unknown(context: &Context<'_>, message: String, first: &str) -> Box<Draft> {
    Draft::new(Code::EvidenceMissing, message, then_rerun(context, first)).into()
}

fn then_rerun(context: &Context<'_>, first: &str) -> Step {
    Step::say(format!("{first}, then: ")).append(context.rerun(""))
}

/// A state or an id from GitHub's answer, cut to the length of one.
fn word(text: &str) -> String {
    text::shorten(text, 24).into_owned()
}

fn short(id: &str) -> &str {
    id.get(..7).unwrap_or("?")
}
