//! A GitHub on loopback, with the documented paging, limits and errors.
//!
//! Its API has a path prefix, as GitHub Enterprise Server's does. Give it answers with
//! [`GitHub::serve`], and point a command at it with [`GitHub::connect`].

mod writes;

use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::Value;

use crate::support::Cmd;
pub use crate::support::http::Response;
use crate::support::http::{Reply, Request, Server};

pub const TOKEN: &str = "fake-token-for-tests";
pub const REPOSITORY: &str = "acme/app";
const PREFIX: &str = "/api/v3";

#[derive(Clone, Debug)]
pub enum Fault {
    /// Sends this response, and does not act on the request.
    Answer(Response),
    /// Does what was asked, and then answers 502.
    LostAnswer,
    /// Never answers.
    Hang,
    /// Closes the connection without an answer.
    Disconnect,
}

#[derive(Default)]
struct State {
    url: String,
    canned: Vec<(String, Value)>,
    faults: Vec<(String, usize, Fault)>,
    requests: Vec<Request>,
    written: writes::Written,
}

pub struct GitHub(Arc<Mutex<State>>);

impl GitHub {
    pub fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let server = Server::start(move |request| shared.lock().unwrap().reply(request.clone()));
        state.lock().unwrap().url = server.url();
        Self(state)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    pub fn server_url(&self) -> String {
        self.state().url.clone()
    }

    pub fn api_url(&self) -> String {
        self.server_url() + PREFIX
    }

    /// Gives a command this API, its token and the repository `acme/app`.
    pub fn connect(&self, command: Cmd) -> Cmd {
        command
            .env("GITHUB_API_URL", self.api_url())
            .env("GITHUB_TOKEN", TOKEN)
            .env("GITHUB_REPOSITORY", REPOSITORY)
    }

    /// Answers GET of a route such as `/repos/acme/app/releases`. With `?name=value`, the request
    /// must have that parameter. An array is paged, as is the array beside a `total_count`.
    /// The newest answer that fits is used, and with none the answer is 404.
    pub fn serve(&self, route: &str, body: Value) {
        self.state().canned.push((route.to_owned(), body));
    }

    /// Applies `fault` to the next `times` requests whose `METHOD /path` starts with `request`.
    pub fn fail(&self, request: &str, times: usize, fault: Fault) {
        self.state().faults.push((request.to_owned(), times, fault));
    }

    /// Every request so far, with the API's prefix removed from its path.
    pub fn requests(&self) -> Vec<Request> {
        self.state().requests.clone()
    }
}

impl State {
    fn reply(&mut self, mut request: Request) -> Reply {
        let is_api = request.path.starts_with(PREFIX);
        if is_api {
            request.path.drain(..PREFIX.len());
        }
        self.requests.push(request.clone());
        match self.take_fault(&request) {
            Some(Fault::Answer(response)) => response.into(),
            Some(Fault::LostAnswer) => {
                self.answer(&request);
                Response::bytes(502, "<html>Bad Gateway</html>").into()
            }
            Some(Fault::Hang) => Reply::Hang,
            Some(Fault::Disconnect) => Reply::Disconnect,
            None if is_api => self.answer(&request).into(),
            None => Response::error(404, "Not Found").into(),
        }
    }

    fn take_fault(&mut self, request: &Request) -> Option<Fault> {
        let line = format!("{} {}", request.method, request.path);
        let mut faults = self.faults.iter_mut();
        let (_, times, fault) = faults.find(|(start, n, _)| *n > 0 && line.starts_with(start))?;
        *times -= 1;
        Some(fault.clone())
    }

    fn answer(&mut self, request: &Request) -> Response {
        let header = |name: &str| request.headers.get(name).map(String::as_str);
        if header("user-agent").is_none() {
            return Response::error(403, "Request forbidden by administrative rules");
        }
        if header("x-github-api-version").is_some_and(|version| version != "2022-11-28") {
            return Response::error(400, "Unsupported API version");
        }
        match header("authorization") {
            Some(given) if given != format!("Bearer {TOKEN}") => {
                return Response::error(401, "Bad credentials");
            }
            None if request.method != "GET" => {
                return Response::error(401, "Requires authentication");
            }
            _ => {}
        }
        if request.method != "GET" {
            return self.written.write(request);
        }
        match self.canned(request).or_else(|| self.written.read(request)) {
            Some(body) => self.page(request, body),
            None => Response::error(404, "Not Found"),
        }
    }

    fn canned(&self, request: &Request) -> Option<Value> {
        let fits = |route: &str| {
            let (path, query) = route.split_once('?').unwrap_or((route, ""));
            let mut pairs = query.split('&').filter_map(|pair| pair.split_once('='));
            path == request.path && pairs.all(|(k, v)| request.query.get(k).is_some_and(|x| x == v))
        };
        let (_, body) = self.canned.iter().rfind(|(route, _)| fits(route))?;
        Some(body.clone())
    }

    fn page(&self, request: &Request, mut body: Value) -> Response {
        let list = match &mut body {
            Value::Array(list) => Some(list),
            Value::Object(fields) if fields.contains_key("total_count") => {
                fields.values_mut().find_map(Value::as_array_mut)
            }
            _ => None,
        };
        let Some(list) = list else {
            return Response::json(200, &body);
        };
        let number = |name: &str| request.query.get(name).map(|n| n.parse::<usize>().unwrap());
        let size = number("per_page").unwrap_or(30).min(100);
        let page = number("page").unwrap_or(1);
        let has_more = list.len() > page * size;
        *list = list.drain(..).skip((page - 1) * size).take(size).collect();
        let response = Response::json(200, &body);
        if !has_more {
            return response;
        }
        let target = request.target.split("&page=").next().unwrap();
        let mark = if target.contains('?') { "" } else { "?" };
        let link = |page| format!("<{}{target}{mark}&page={page}>", self.url);
        let links = format!(
            "{}; rel=\"first\", {}; rel=\"next\"",
            link(1),
            link(page + 1)
        );
        response.header("Link", &links)
    }
}
