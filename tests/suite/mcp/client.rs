//! Just enough of an MCP client. `sdk` has the protocol's own.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Cmd, assert_has, column};

pub(super) struct Client {
    pub(super) server: Child,
    requests: Option<ChildStdin>,
    messages: Receiver<String>,
    last_id: u64,
    /// The messages of all progress so far.
    pub(super) progress: Vec<String>,
}

impl Client {
    pub(super) fn connect(command: Cmd) -> Client {
        let mut server = command.streams(Stdio::piped(), Stdio::piped(), Stdio::null()).start();
        let (output, (sender, messages)) = (BufReader::new(server.stdout.take().unwrap()), mpsc::channel());
        std::thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        let mut client = Client { requests: server.stdin.take(), server, messages, last_id: 0, progress: Vec::new() };
        let about = json!({ "name": "test", "version": "1" });
        client
            .request("initialize", json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about }));
        client.notify("notifications/initialized", json!({}));
        client
    }

    fn send(&mut self, message: Value) {
        writeln!(self.requests.as_ref().unwrap(), "{message}").unwrap();
    }

    pub(super) fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({ "jsonrpc": "2.0", "method": method, "params": params }));
    }

    fn begin(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.send(json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params }));
        self.last_id
    }

    /// Gives the id of the request, and does not wait.
    pub(super) fn begin_call(&mut self, tool: &str, arguments: Value) -> u64 {
        self.begin(
            "tools/call",
            json!({ "name": tool, "arguments": arguments, "_meta": { "progressToken": self.last_id } }),
        )
    }

    #[track_caller]
    fn answer_to(&mut self, id: u64) -> Value {
        loop {
            let line = self.messages.recv_timeout(Duration::from_secs(180)).expect("the server has not answered");
            let message: Value = serde_json::from_str(&line).unwrap_or_else(|_| panic!("not JSON: {line}"));
            self.progress.extend(message["params"]["message"].as_str().map(str::to_owned));
            if message["id"] == id {
                return message;
            }
        }
    }

    #[track_caller]
    pub(super) fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        self.answer_to(id)
    }

    pub(super) fn tools(&mut self) -> Value {
        self.request("tools/list", json!({}))["result"]["tools"].take()
    }

    pub(super) fn tool_names(&mut self) -> String {
        column(&self.tools(), "name").join(" ")
    }

    #[track_caller]
    fn outcome(&mut self, tool: &str, arguments: Value, is_error: bool) -> Value {
        let id = self.begin_call(tool, arguments);
        let answer = self.answer_to(id);
        assert_eq!(answer["result"]["isError"], is_error, "{answer:#}");
        let text = answer["result"]["content"][0]["text"].as_str().unwrap();
        assert!(text.len() < 33 * 1024, "{tool} gave {} bytes", text.len());
        serde_json::from_str(text).unwrap()
    }

    #[track_caller]
    pub(super) fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.outcome(tool, arguments, false)
    }

    /// The call fails, with `words` in its message or its hint.
    #[track_caller]
    pub(super) fn refused(&mut self, tool: &str, arguments: Value, words: &str) {
        assert_has(&self.outcome(tool, arguments, true)["error"], words);
    }

    /// Closes the server's input, and gives whether it then exits with 0.
    pub(super) fn close(&mut self) -> bool {
        self.requests = None;
        self.server.wait().unwrap().success()
    }
}
