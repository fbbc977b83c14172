//! The HTTP server on loopback that every fake service uses. It speaks just enough HTTP/1.1, with
//! one request on each connection.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

pub struct Server {
    pub port: u16,
    requests: Arc<Mutex<Vec<Request>>>,
}

/// What the server does with a request.
pub enum Reply {
    Send(Response),
    /// Keeps the connection open, without a response, until the client gives up.
    Hang,
    /// Closes the connection without a response.
    Disconnect,
}

impl From<Response> for Reply {
    fn from(response: Response) -> Self {
        Self::Send(response)
    }
}

impl Server {
    pub fn start<R: Into<Reply>>(answer: impl Fn(&Request) -> R + Send + Sync + 'static) -> Self {
        Self::over(|stream| stream, answer)
    }

    /// Like [`Self::start`], but passes each connection through `wrap`, which can add TLS.
    pub fn over<S: Read + Write + Send + 'static, R: Into<Reply>>(
        wrap: impl Fn(TcpStream) -> S + Send + 'static,
        answer: impl Fn(&Request) -> R + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let port = listener.local_addr().unwrap().port();
        let requests = Arc::<Mutex<Vec<Request>>>::default();
        let seen = requests.clone();
        let serve = Arc::new(move |mut stream: S| {
            let Some(request) = Request::read(&mut stream) else {
                return;
            };
            seen.lock().unwrap().push(request.clone());
            match answer(&request).into() {
                Reply::Send(response) => response.write(&mut stream),
                Reply::Hang => drop(stream.read_to_end(&mut Vec::new())),
                Reply::Disconnect => {}
            }
        });
        std::thread::spawn(move || {
            for stream in listener.incoming().map_while(Result::ok) {
                let (serve, stream) = (serve.clone(), wrap(stream));
                std::thread::spawn(move || serve(stream));
            }
        });
        Self { port, requests }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// Every request so far, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// The path, percent-decoded.
    pub path: String,
    pub query: BTreeMap<String, String>,
    /// The headers, with their names in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Value,
    /// The path and the query as they were sent.
    pub target: String,
}

#[derive(Clone, Debug)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    fn read(stream: impl Read) -> Option<Self> {
        let mut reader = BufReader::new(stream);
        let mut lines = reader.by_ref().lines().map_while(Result::ok);
        let first = lines.next()?;
        let mut words = first.split(' ');
        let (method, target) = (words.next()?, words.next()?);
        let headers: BTreeMap<_, _> = lines
            .map_while(|line| {
                let (name, value) = line.split_once(':')?;
                Some((name.to_lowercase(), value.trim().to_owned()))
            })
            .collect();
        let length = headers.get("content-length");
        let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body).ok()?;
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let pairs = query.split('&').filter_map(|pair| pair.split_once('='));
        Some(Self {
            method: method.to_owned(),
            path: decode(path),
            query: pairs.map(|(k, v)| (decode(k), decode(v))).collect(),
            headers,
            body: serde_json::from_slice(&body).unwrap_or_default(),
            target: target.to_owned(),
        })
    }
}

impl Response {
    pub fn bytes(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self {
            status,
            headers: Vec::new(),
            body: body.into(),
        }
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self::bytes(status, body.to_string()).header("Content-Type", "application/json")
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::json(status, &json!({ "message": message }))
    }

    /// GitHub's response when the hourly rate limit is used up, with an hour to go.
    pub fn rate_limited() -> Self {
        let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
        Self::error(403, "API rate limit exceeded")
            .header("x-ratelimit-remaining", "0")
            .header("x-ratelimit-reset", &(now + 3600).to_string())
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    fn write(&self, mut stream: impl Write) {
        let mut head = format!("HTTP/1.1 {} Fake\r\nConnection: close\r\n", self.status);
        for (name, value) in &self.headers {
            head += &format!("{name}: {value}\r\n");
        }
        head += &format!("Content-Length: {}\r\n\r\n", self.body.len());
        // The client may have given up.
        let _ = stream.write_all(&[head.as_bytes(), &self.body].concat());
    }
}

fn decode(text: &str) -> String {
    let decoded = percent_encoding::percent_decode_str(text);
    decoded.decode_utf8_lossy().into_owned()
}
