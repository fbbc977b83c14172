//! A small HTTP server on loopback, plain or with TLS.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

pub struct Server {
    pub port: u16,
    requests: Arc<Mutex<Vec<String>>>,
}

/// A whole HTTP response. `head` is the status and any headers.
pub fn response(head: &str, body: &str) -> String {
    format!(
        "HTTP/1.1 {head}\r\ncontent-length: {}\r\nconnection: close\r\n\r\n{body}",
        body.len()
    )
}

impl Server {
    /// `answer` gets the request's head. An empty answer leaves the client waiting.
    pub fn start(answer: impl Fn(&str) -> String + Send + 'static) -> Self {
        Self::over(|stream| stream, answer)
    }

    pub fn over<S: Read + Write>(
        wrap: impl Fn(TcpStream) -> S + Send + 'static,
        answer: impl Fn(&str) -> String + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let port = listener.local_addr().unwrap().port();
        let requests = Arc::<Mutex<Vec<String>>>::default();
        let seen = requests.clone();
        std::thread::spawn(move || {
            let mut waiting = Vec::new();
            for stream in listener.incoming().flatten() {
                let mut stream = BufReader::new(wrap(stream));
                let lines = stream.by_ref().lines().map_while(Result::ok);
                let head = lines
                    .take_while(|line| !line.is_empty())
                    .collect::<Vec<_>>()
                    .join("\n");
                seen.lock().unwrap().push(head.clone());
                match answer(&head).as_str() {
                    "" => waiting.push(stream),
                    text => drop(stream.get_mut().write_all(text.as_bytes())),
                }
            }
        });
        Self { port, requests }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}
