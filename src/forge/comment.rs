//! Creates or updates closeout's single comment on a pull request. GitHub and Gitea have the same
//! API for it.

use serde::Deserialize;
use serde_json::json;

use super::Result;
use super::rest::{ApiPath, Client};
use super::site::RepositoryApi;

/// The user that a job's token acts as on Gitea and Forgejo.
const ACTIONS_USER: i64 = -2;

#[derive(Deserialize)]
struct Comment {
    id: u64,
    body: Option<String>,
    user: Option<Commenter>,
}

#[derive(Deserialize)]
struct Commenter {
    id: Option<i64>,
    login: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
}

pub fn keep(repository: &RepositoryApi<'_>, number: u64, marker: &str, text: &str) -> Result<()> {
    let client = &repository.client;
    let body = json!({"body": format!("{marker}{text}")});
    let comments = repository.route(&format!("issues/{number}/comments"));
    let find = || {
        let is_marked = |c: &Comment| c.body.as_ref().is_some_and(|b| b.starts_with(marker));
        let all: Vec<Comment> = client.get_all(&comments, None)?;
        Ok(all.into_iter().find(|c| is_marked(c) && is_own(client, c)))
    };
    match find()? {
        Some(Comment { id, .. }) => {
            let route = repository.route("issues/comments").segment(id);
            // An update can safely be repeated, so there is no need to look whether it took effect.
            client.write_once(|| client.patch(&route, &body), || Ok(None))?
        }
        None => client.write_once(|| client.post(&comments, &body), find)?,
    };
    Ok(())
}

/// Whether a bot or the token's user wrote the comment. The marker alone is not enough: anyone
/// could paste it, and then edit the verdicts in their own comment.
fn is_own(client: &Client<'_>, comment: &Comment) -> bool {
    let is_token_holder = |user: &Commenter| {
        let holder = client.get::<Commenter>(&ApiPath::new("user"));
        holder.is_ok_and(|holder| holder.login.is_some() && holder.login == user.login)
    };
    let is_bot =
        |user: &Commenter| user.kind.as_deref() == Some("Bot") || user.id == Some(ACTIONS_USER);
    let author = comment.user.as_ref();
    author.is_some_and(|user| is_bot(user) || is_token_holder(user))
}
