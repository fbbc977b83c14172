//! GitLab's API for the notes of merge request 7 in project 42, on loopback and under a prefix.

use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use crate::support::Cmd;
use crate::support::http::{Request, Response, Server};

pub const TOKEN: &str = "fake-access-token";
/// A token that has only the scope `read_api`.
pub const READ_TOKEN: &str = "fake-read-token";
pub const OWN_USER: u64 = 5;
const PREFIX: &str = "/gitlab/api/v4";
const NOTES: &str = "/projects/42/merge_requests/7/notes";
const MAX_NOTE_CHARACTERS: usize = 1_000_000;

#[derive(Default)]
pub struct State {
    url: String,
    /// Each one's author and body, oldest first. Its id is its index.
    pub notes: Vec<(u64, String)>,
    pub quick_actions: Vec<String>,
    pub requests: usize,
    /// The next write takes effect, and is answered with 502.
    pub loses_answer: bool,
}

pub struct GitLab(Arc<Mutex<State>>);

impl GitLab {
    pub fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let server = Server::start(move |request| shared.lock().unwrap().answer(request));
        state.lock().unwrap().url = server.url() + PREFIX;
        Self(state)
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    pub fn connect(&self, command: Cmd, token: &str) -> Cmd {
        command
            .env("CI_API_V4_URL", &self.state().url)
            .env("GITLAB_TOKEN", token)
    }
}

impl State {
    fn answer(&mut self, request: &Request) -> Response {
        self.requests += 1;
        let token = request.headers.get("authorization");
        match (
            token.and_then(|value| value.strip_prefix("Bearer ")),
            &*request.method,
        ) {
            (Some(TOKEN), _) | (Some(READ_TOKEN), "GET") => {}
            (Some(READ_TOKEN), _) => {
                return Response::json(403, &json!({"error": "insufficient_scope"}));
            }
            _ => return Response::error(401, "401 Unauthorized"),
        }
        let path = request.path.strip_prefix(PREFIX).unwrap_or_default();
        let id: Option<usize> =
            (path.strip_prefix(NOTES)).and_then(|rest| rest.strip_prefix('/')?.parse().ok());
        match (&*request.method, path, id) {
            ("GET", "/user", _) => Response::json(200, &json!({"id": OWN_USER})),
            ("GET", NOTES, _) => self.page(request),
            ("POST", NOTES, _) => self.write(self.notes.len(), 201, request),
            ("PUT", _, Some(id)) if id < self.notes.len() => match self.notes[id].0 {
                OWN_USER => self.write(id, 200, request),
                _ => Response::error(403, "403 Forbidden"),
            },
            _ => Response::error(404, "404 Not found"),
        }
    }

    fn note(&self, id: usize) -> Value {
        let (author, body) = &self.notes[id];
        json!({"id": id, "body": body, "author": {"id": author}, "system": false})
    }

    fn page(&self, request: &Request) -> Response {
        let number = |name: &str, default| {
            request
                .query
                .get(name)
                .map_or(default, |n| n.parse().unwrap())
        };
        let (page, size): (usize, usize) = (number("page", 1), number("per_page", 20).min(100));
        let sort = request.query.get("sort").map_or("desc", String::as_str);
        let mut ids = Vec::from_iter(0..self.notes.len());
        if sort == "desc" {
            ids.reverse();
        }
        let shown = ids.iter().skip((page - 1) * size).take(size);
        let response = Response::json(200, &shown.map(|id| self.note(*id)).collect());
        let next = format!(
            "{}{NOTES}?page={}&per_page={size}&sort={sort}",
            self.url,
            page + 1
        );
        if page * size < ids.len() {
            response.header("Link", &format!("<{next}>; rel=\"next\""))
        } else {
            response
        }
    }

    fn write(&mut self, id: usize, status: u16, request: &Request) -> Response {
        let body = request.body["body"]
            .as_str()
            .unwrap_or_default()
            .replace('\r', "");
        if !(1..=MAX_NOTE_CHARACTERS).contains(&body.chars().count()) {
            return Response::error(400, "400 Bad request - Note is blank or too long");
        }
        // GitLab ignores quick actions in some blocks, depending on its version. The fake ignores
        // none.
        let actions = body.lines().filter(|line| line.starts_with('/'));
        self.quick_actions.extend(actions.map(str::to_owned));
        self.notes
            .resize(self.notes.len().max(id + 1), Default::default());
        self.notes[id] = (OWN_USER, body.trim_end().to_owned());
        if std::mem::take(&mut self.loses_answer) {
            Response::error(502, "502 Bad Gateway")
        } else {
            Response::json(status, &self.note(id))
        }
    }
}
