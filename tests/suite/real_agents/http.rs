//! As much of HTTP as the agents' clients need: one request for each connection.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::Value;

pub(super) struct Request {
    pub(super) path: String,
    pub(super) body: String,
}

pub(super) struct Response {
    pub(super) status: u16,
    pub(super) headers: Vec<(&'static str, String)>,
    body: String,
}

impl Request {
    pub(super) fn read(stream: &TcpStream) -> io::Result<Request> {
        let mut reader = BufReader::new(stream);
        let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let path = head.first().and_then(|line| line.split([' ', '?']).nth(1)).unwrap_or_default().to_owned();
        let length = |line: &String| line.to_lowercase().strip_prefix("content-length:")?.trim().parse().ok();
        let body = io::read_to_string(reader.take(head.iter().find_map(length).unwrap_or(0)))?;
        Ok(Request { path, body })
    }
}

impl Response {
    pub(super) fn json(status: u16, body: Value) -> Response {
        Response { status, headers: vec![("content-type", "application/json".into())], body: body.to_string() }
    }

    /// Server-sent events. A string is sent bare.
    pub(super) fn events(events: impl IntoIterator<Item = Value>) -> Response {
        let frame = |event: Value| match (event["type"].as_str(), event.as_str()) {
            (Some(kind), _) => format!("event: {kind}\ndata: {event}\n\n"),
            (None, Some(word)) => format!("data: {word}\n\n"),
            (None, None) => format!("data: {event}\n\n"),
        };
        let headers = vec![("content-type", "text/event-stream".into())];
        Response { status: 200, headers, body: events.into_iter().map(frame).collect() }
    }

    pub(super) fn with(mut self, name: &'static str, value: impl ToString) -> Response {
        self.headers.push((name, value.to_string()));
        self
    }

    pub(super) fn send(&self, mut stream: &TcpStream) -> io::Result<()> {
        let headers: String = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let (status, body) = (self.status, &self.body);
        let head = format!("HTTP/1.1 {status} X\r\n{headers}connection: close\r\ncontent-length: {}\r\n", body.len());
        stream.write_all(format!("{head}\r\n{body}").as_bytes())
    }
}
