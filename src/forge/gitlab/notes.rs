//! Creates or updates closeout's single note on a merge request.

use serde::Deserialize;
use serde_json::json;

use crate::forge::rest::{ApiPath, Client};
use crate::forge::{Project, Result, VerdictPost};
use crate::report::annotation::Annotation;

pub struct GitLabProject<'a> {
    pub client: Client<'a>,
    pub project: String,
}

#[derive(Deserialize)]
struct MergeRequestNote {
    id: u64,
    body: Option<String>,
    author: Option<Author>,
}

#[derive(Deserialize, PartialEq)]
struct Author {
    id: u64,
}

impl Project for GitLabProject<'_> {
    fn post_verdict(&self, _: &VerdictPost<'_>, _: &mut Vec<Annotation>) -> Result<()> {
        Ok(())
    }

    fn keep_comment(&self, merge_request: u64, marker: &str, text: &str) -> Result<()> {
        let client = &self.client;
        let project = ApiPath::new("projects").segment(&self.project);
        let notes = (project.segment("merge_requests").segment(merge_request)).segment("notes");
        // GitLab runs a line that starts with a slash as a quick action, with the token's rights,
        // so such lines are indented.
        let body = json!({"body": format!("{marker}{text}").replace("\n/", "\n /")});
        // The note must be by the token's user. Anyone could paste the marker, and then edit the
        // verdicts in their own note.
        let holder = Some(client.get::<Author>(&ApiPath::new("user"))?);
        let is_own = |note: &MergeRequestNote| {
            note.author == holder && note.body.as_ref().is_some_and(|b| b.starts_with(marker))
        };
        let find = || {
            // Search from the oldest note. Ours is usually among the first, and if two jobs each
            // created one, later jobs all update the same one.
            let oldest_first = notes.clone().query("sort", "asc");
            let seen = client.get_until(&oldest_first, None, |seen| seen.iter().any(is_own))?;
            Ok(seen.into_iter().find(is_own))
        };
        match find()? {
            Some(MergeRequestNote { id, .. }) => {
                let note = notes.clone().segment(id);
                // An update can safely be repeated, so there is no need to look whether it took
                // effect.
                client.write_once(|| client.put(&note, &body), || Ok(None))?
            }
            None => client.write_once(|| client.post(&notes, &body), find)?,
        };
        Ok(())
    }
}
