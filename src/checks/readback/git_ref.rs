//! The `git_ref` check: does the remote's branch or tag point at the target?

use super::failure;
use crate::checks::CheckKind;
use crate::checks::{Answer, Context, Draft};
use crate::git;
use crate::model::codes::Code;
use crate::policy::reader::Table;
use crate::policy::suspect::Syntax;

/// A branch or tag of the home remote that must point at the target.
#[derive(Clone, Debug, schemars::JsonSchema)]
pub struct GitRef {
    #[schemars(rename = "ref")]
    pub name: String,
}

impl CheckKind for GitRef {
    fn read(table: &Table<'_>) -> Option<Self> {
        table.doubt(Syntax::Text, &["ref"]);
        table
            .require("ref", "\"refs/tags/{tag}\"")
            .map(|name| Self { name })
    }

    fn run(&self, context: &Context<'_>) -> Answer {
        let name = context.expand(&self.name);
        context.observe(
            format!("the remote's {}", name.as_ref().unwrap_or(&self.name)),
            |answer| {
                answer.was_not_invoked = true;
                let (name, revision) = (name.clone()?, context.revision()?);
                context.need_network()?;
                let unknown = |why: &str| {
                    Draft::new(
                        Code::EvidenceMissing,
                        format!("{}: {why}", context.check.id),
                        context.rerun(""),
                    )
                };
                let remote = revision
                    .home
                    .as_ref()
                    .ok_or_else(|| unknown("the repository has no remote to ask"))?;
                answer.was_not_invoked = false;
                let tips = (context
                    .repo()?
                    .live_tips(remote, false, context.check.timeout.0))
                .map_err(|error| {
                    unknown(&format!("{remote} did not answer")).detail(error.to_string())
                })?;

                let short = name.strip_prefix("refs/").unwrap_or(&name);
                let found = match (short.strip_prefix("heads/"), short.strip_prefix("tags/")) {
                    (Some(branch), _) => [tips.branches.get(branch), None],
                    (_, Some(tag)) => [None, tips.tags.get(tag)],
                    _ => [tips.branches.get(&name), tips.tags.get(&name)],
                };
                let target = git::short(revision.commit);
                match found
                    .into_iter()
                    .flatten()
                    .max_by_key(|id| **id != revision.commit)
                {
                    Some(id) if *id == revision.commit => Ok(format!("on {remote}")),
                    Some(id) => Err(failure(
                        context,
                        format!(
                            "{name} on {remote} is at {}, not at {target}",
                            git::short(*id)
                        ),
                    )),
                    None => Err(failure(
                        context,
                        format!("{remote} has no branch or tag {name}"),
                    )),
                }
            },
        )
    }
}
