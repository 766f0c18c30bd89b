//! Calling a forge's API: its pages, its errors, and what is worth asking again.

use std::fmt::Display;
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::client::{Client, Method, Reply, Request};
use super::rate_limit::RateLimit;
use crate::error::{Context, Error, Kind, Result, bail};
use crate::{crash, text};

const TRIES: usize = 3;
const PAUSE: Duration = Duration::from_secs(2);
const MOST_PAGES: usize = 100;

/// One part of a path, or one value of a query.
pub(super) fn encoded(word: impl Display) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(&word.to_string(), RESERVED).to_string()
}

/// The API of one server.
pub(super) struct Api<'a> {
    pub(super) client: Client<'a>,
    /// Asks for the longest pages that it gives.
    pub(super) page_size: &'static str,
}

/// What became of a question that may have no answer.
pub(super) enum Found<T> {
    Yes(T),
    No,
    NotAllowed,
}

impl Api<'_> {
    /// Any reply but those of a rate limit, a missing login or a server that is down.
    fn exchange(&self, request: &Request) -> Result<Reply> {
        let (workspace, mut tries) = (self.client.workspace, 0);
        loop {
            RateLimit::respect(workspace, &self.client.host)?;
            let reply = self.client.send(request)?;
            tries += 1;
            match (RateLimit::of(&reply), reply.status) {
                (Some(limit), _) => limit.store(&workspace.store)?,
                (None, 401) => bail!(self.client.not_logged_in()),
                (None, ..500) => return Ok(reply),
                // A write may have taken effect, so its caller has to look first.
                (None, _) if request.method != Method::Get => tries = TRIES,
                (None, _) => workspace.cancel.sleep(crash::shortened_for_tests(PAUSE))?,
            }
            if tries == TRIES {
                return Err(self.client.unreachable(&words_of(&reply)));
            }
        }
    }

    fn call(&self, method: Method, path: &str, fields: Value) -> Result<Reply> {
        let reply = self.exchange(&Request { method, path, fields, flags: &[] })?;
        if reply.status < 300 { Ok(reply) } else { Err(self.refusal(path, &reply)) }
    }

    fn refusal(&self, path: &str, reply: &Reply) -> Error {
        let (host, path) = (&self.client.host, path.split('?').next().unwrap_or(path).replace("%2F", "/"));
        match reply.status {
            404 | 410 => Kind::NotFound.because(format!("{host} has no {path}, or your login may not see it")).into(),
            _ => Kind::Forge.because(format!("{host} has refused {path}: {}", words_of(reply))).into(),
        }
    }

    fn parse<T: DeserializeOwned>(&self, path: &str, json: serde_json::Result<Value>) -> Result<T> {
        let unreadable = || Kind::Forge.because(format!("cannot read what {} answers to {path}", self.client.host));
        json.and_then(serde_json::from_value).with_context(unreadable)
    }

    pub(super) fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.send(Method::Get, path, Value::Null)
    }

    pub(super) fn send<T: DeserializeOwned>(&self, method: Method, path: &str, fields: Value) -> Result<T> {
        self.parse(path, serde_json::from_str(&self.call(method, path, fields)?.body))
    }

    /// Like [`Api::send`], where only success matters.
    pub(super) fn change(&self, method: Method, path: &str, fields: Value) -> Result<()> {
        self.call(method, path, fields).map(drop)
    }

    pub(super) fn find<T: DeserializeOwned>(&self, path: &str) -> Result<Found<T>> {
        let reply = self.exchange(&Request { method: Method::Get, path, fields: Value::Null, flags: &[] })?;
        match reply.status {
            ..300 => self.parse(path, serde_json::from_str(&reply.body)).map(Found::Yes),
            403 => Ok(Found::NotAllowed),
            404 | 405 => Ok(Found::No),
            _ => Err(self.refusal(path, &reply)),
        }
    }

    /// A log, unless it has expired or the like.
    pub(super) fn text(&self, path: &str, flags: &[&str]) -> Result<Option<String>> {
        let reply = self.exchange(&Request { method: Method::Get, path, fields: Value::Null, flags })?;
        Ok((reply.status == 200).then_some(reply.body))
    }

    pub(super) fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        self.list_at(path, "")
    }

    /// All pages of a list, which each has at this JSON pointer.
    pub(super) fn list_at<T: DeserializeOwned>(&self, path: &str, pointer: &str) -> Result<Vec<T>> {
        let (mut all, separator) = (Vec::new(), if path.contains('?') { '&' } else { '?' });
        for page in 1..=MOST_PAGES {
            let reply =
                self.call(Method::Get, &format!("{path}{separator}{}&page={page}", self.page_size), Value::Null)?;
            let list = serde_json::from_str(&reply.body).map(|json: Value| json.pointer(pointer).cloned().into());
            let items: Vec<T> = self.parse::<Option<_>>(path, list)?.unwrap_or_default();
            let is_empty = items.is_empty();
            all.extend(items);
            let has_more = reply.headers.get("link").is_some_and(|link| link.contains("rel=\"next\""))
                || reply.number_in("x-next-page").is_some()
                || reply.number_in("x-total-count").is_some_and(|total| total > all.len() as i64);
            if is_empty || !has_more {
                return Ok(all);
            }
        }
        bail!(Kind::Forge.because(format!("{path} has more than the limit of {MOST_PAGES} pages")))
    }
}

/// The forge's own reason for an error, wherever in the reply it has put that.
fn words_of(reply: &Reply) -> String {
    fn gather(value: &Value, words: &mut Vec<String>) {
        match value {
            Value::String(text) => words.push(text.clone()),
            Value::Array(items) => items.iter().for_each(|item| gather(item, words)),
            Value::Object(fields) if let Some(message) = fields.get("message") => gather(message, words),
            Value::Object(_) => words.push(value.to_string()),
            _ => {}
        }
    }
    let (json, mut words) = (serde_json::from_str::<Value>(&reply.body).unwrap_or_default(), Vec::new());
    ["message", "error", "errors"].iter().for_each(|key| gather(&json[key], &mut words));
    format!("{} (HTTP {})", text::shortened(&text::printable(words.join(": ")), 400), reply.status).trim().to_owned()
}
