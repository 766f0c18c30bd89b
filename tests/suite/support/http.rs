//! As much of HTTP as the agents' and the forges' clients need: one request for each connection.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::Value;

pub(crate) struct Request {
    pub(crate) method: String,
    pub(crate) path: String,
    pub(crate) query: String,
    /// In lower case.
    pub(crate) headers: String,
    pub(crate) body: String,
}

pub(crate) struct Response {
    pub(crate) status: u16,
    pub(crate) headers: Vec<(&'static str, String)>,
    pub(crate) body: String,
}

impl Request {
    pub(crate) fn read(stream: &TcpStream) -> io::Result<Request> {
        let mut reader = BufReader::new(stream);
        let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let mut words = head.first().into_iter().flat_map(|line| line.split(' '));
        let (method, target) = (words.next().unwrap_or_default().to_owned(), words.next().unwrap_or_default());
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let length = |line: &String| line.to_lowercase().strip_prefix("content-length:")?.trim().parse().ok();
        let body = io::read_to_string(reader.take(head.iter().find_map(length).unwrap_or(0)))?;
        Ok(Request {
            method,
            path: path.to_owned(),
            query: query.to_owned(),
            headers: head.join("\n").to_lowercase(),
            body,
        })
    }
}

impl Response {
    pub(crate) fn json(status: u16, body: Value) -> Response {
        Response { status, headers: vec![("content-type", "application/json".into())], body: body.to_string() }
    }

    pub(crate) fn text(status: u16, body: &str) -> Response {
        Response { status, headers: vec![("content-type", "text/plain".into())], body: body.to_owned() }
    }

    /// Server-sent events. A string is sent bare.
    pub(crate) fn events(events: impl IntoIterator<Item = Value>) -> Response {
        let frame = |event: Value| match (event["type"].as_str(), event.as_str()) {
            (Some(kind), _) => format!("event: {kind}\ndata: {event}\n\n"),
            (None, Some(word)) => format!("data: {word}\n\n"),
            (None, None) => format!("data: {event}\n\n"),
        };
        let headers = vec![("content-type", "text/event-stream".into())];
        Response { status: 200, headers, body: events.into_iter().map(frame).collect() }
    }

    pub(crate) fn with(mut self, name: &'static str, value: impl ToString) -> Response {
        self.headers.push((name, value.to_string()));
        self
    }

    pub(crate) fn send(&self, mut stream: &TcpStream) -> io::Result<()> {
        let headers: String = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let (status, body) = (self.status, &self.body);
        let head = format!("HTTP/1.1 {status} X\r\n{headers}connection: close\r\ncontent-length: {}\r\n", body.len());
        stream.write_all(format!("{head}\r\n{body}").as_bytes())
    }
}

/// Sends JSON to a server of the test's own, and gives the status and the JSON that come back.
pub(crate) fn call(server: &str, request_line: &str, headers: &str, body: &Value) -> io::Result<(u16, Value)> {
    let (mut stream, body) =
        (TcpStream::connect(server)?, if body.is_null() { String::new() } else { body.to_string() });
    let head = format!("host: {server}\r\ncontent-type: application/json\r\ncontent-length: {}\r\n", body.len());
    stream.write_all(format!("{request_line} HTTP/1.0\r\n{head}{headers}\r\n{body}").as_bytes())?;
    let reply = io::read_to_string(stream)?;
    let (head, body) = reply.split_once("\r\n\r\n").ok_or(io::ErrorKind::UnexpectedEof)?;
    Ok((head.split(' ').nth(1).unwrap().parse().unwrap(), serde_json::from_str(body).unwrap_or_default()))
}
