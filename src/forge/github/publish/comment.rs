//! The one comment on a pull request.

use serde::Deserialize;
use serde_json::json;

use super::Api;
use crate::forge::github::{Error, Route};
use crate::model::receipt::Receipt;
use crate::report::markdown;
use crate::support::text::percent_encode;

#[derive(Deserialize)]
struct Comment {
    id: u64,
    body: Option<String>,
    user: Option<User>,
}

#[derive(Deserialize)]
struct User {
    login: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
}

/// Updates the comment of the run called `name`, or else writes it.
pub fn keep(api: &Api, number: u64, name: &str, receipt: &Receipt) -> Result<(), Error> {
    let Api { client, repository } = api;
    let marker = format!("<!-- closeout.comment.v1 {} -->\n", percent_encode(name));
    let body = json!({"body": format!("{marker}{}", markdown::render(receipt))});
    let comments = repository
        .route("issues")
        .segment(number)
        .segment("comments");
    let find = || {
        let is_marked = |c: &Comment| c.body.as_ref().is_some_and(|b| b.starts_with(&marker));
        let all: Vec<Comment> = client.get_all(&comments, None)?;
        Ok(all.into_iter().find(|c| is_marked(c) && is_own(api, c)))
    };
    match find()? {
        Some(Comment { id, .. }) => {
            let route = repository.route("issues/comments").segment(id);
            // Replacing a body twice does no harm.
            api.write_once(|| client.patch(&route, &body), || Ok(None))?
        }
        None => api.write_once(|| client.post(&comments, &body), find)?,
    };
    Ok(())
}

/// Anyone can paste the marker, and could then edit the verdicts in their own comment.
fn is_own(api: &Api, comment: &Comment) -> bool {
    let is_token_holder = |user: &User| {
        let holder = api.client.get::<User>(&Route::new("user"));
        holder.is_ok_and(|holder| holder.login.is_some() && holder.login == user.login)
    };
    let author = comment.user.as_ref();
    author.is_some_and(|user| user.kind.as_deref() == Some("Bot") || is_token_holder(user))
}
