//! A model that follows scripts. A task names its own with the word `script:NAME`.

use std::collections::{HashMap, VecDeque};
use std::io::{self, Read};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

use super::program::Program;
use super::wire::{Answer, Api, Outage, Tokens};
use crate::support::http::{Request, Response};

/// What each answer from a script is billed as. Any other is free.
pub(super) const BILLED: Tokens = Tokens(1000, 100);

/// What the model does next. Paths are from the worktree.
#[derive(Debug, Clone)]
pub(super) enum Step {
    Run(String),
    Write(String, String),
    Read(String),
    Say(String),
    /// Calls a tool of the MCP server boop.
    Tool(&'static str, Value),
    /// Gives no answer, until the agent hangs up.
    Hang,
    /// Begins an outage for every task of this agent. It lasts until [`Model::recover`].
    Fail(Outage),
}

pub(super) fn run(command: impl Into<String>) -> Step {
    Step::Run(command.into())
}

pub(super) fn write(path: impl Into<String>, content: &str) -> Step {
    Step::Write(path.into(), format!("{content}\n"))
}

pub(super) fn say(text: &str) -> Step {
    Step::Say(text.to_owned())
}

struct Script {
    program: Program,
    worktree: PathBuf,
    steps: VecDeque<Step>,
    /// The body of each request for a step.
    heard: Vec<String>,
    answers: u32,
}

#[derive(Default)]
struct State {
    scripts: HashMap<String, Script>,
    outages: HashMap<Program, Outage>,
}

#[derive(Clone)]
pub(super) struct Model {
    pub(super) url: String,
    state: Arc<Mutex<State>>,
}

impl Model {
    pub(super) fn start() -> Model {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model = Model { url: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let serving = model.clone();
        thread::spawn(move || {
            for (stream, model) in listener.incoming().flatten().zip(std::iter::repeat(serving)) {
                thread::spawn(move || model.serve(&stream));
            }
        });
        model
    }

    /// Adds steps to the script `name`, which `program` follows in `worktree`.
    pub(super) fn extend(&self, name: &str, program: Program, worktree: PathBuf, steps: Vec<Step>) {
        let new = Script { program, worktree, steps: VecDeque::new(), heard: Vec::new(), answers: 0 };
        self.state.lock().unwrap().scripts.entry(name.to_owned()).or_insert(new).steps.extend(steps);
    }

    pub(super) fn recover(&self, program: Program) {
        self.state.lock().unwrap().outages.remove(&program);
    }

    pub(super) fn heard(&self, name: &str) -> Vec<String> {
        self.state.lock().unwrap().scripts[name].heard.clone()
    }

    pub(super) fn answers(&self, name: &str) -> u32 {
        self.state.lock().unwrap().scripts[name].answers
    }

    pub(super) fn is_used_up(&self, name: &str) -> bool {
        self.state.lock().unwrap().scripts[name].steps.is_empty()
    }

    pub(super) fn print_last_requests(&self) {
        for request in self.state.lock().unwrap().scripts.values().filter_map(|script| script.heard.last()) {
            let body: Value = serde_json::from_str(request).unwrap_or_default();
            let history = ["messages", "input", "contents"].map(|key| body[key].to_string()).concat();
            println!("last request: …{}", &history[history.floor_char_boundary(history.len().saturating_sub(2000))..]);
        }
    }

    fn serve(&self, mut stream: &TcpStream) -> io::Result<()> {
        let request = Request::read(stream)?;
        match Api::at(&request.path).map(|api| self.respond(api, &request)) {
            None => Response::json(404, json!({})).send(stream),
            Some(Some(response)) => response.send(stream),
            Some(None) => stream.read_to_end(&mut Vec::new()).map(drop),
        }
    }

    fn respond(&self, api: Api, request: &Request) -> Option<Response> {
        let body: Value = serde_json::from_str(&request.body).unwrap_or_default();
        let is_streamed = body["stream"] == true || request.path.contains(":stream");
        let named = request.body.split("script:").nth(1).unwrap_or_default();
        let name: String = named.chars().take_while(char::is_ascii_alphanumeric).collect();
        let State { scripts, outages } = &mut *self.state.lock().unwrap();
        let Some(script) = scripts.get_mut(&name).filter(|script| script.program.asks_for_work(&request.body)) else {
            // A title, a commit message, or gemini's choice of a model.
            let choice =
                json!({ "complexity_reasoning": "", "complexity_score": 90, "reasoning": "", "next_speaker": "user" });
            let text = if api == Api::Gemini { choice.to_string() } else { "Work".to_owned() };
            return Some(api.answer(&body["model"], Answer::Text(text), Tokens(0, 0), is_streamed));
        };
        script.heard.push(request.body.clone());
        if let Some(&Step::Fail(outage)) = script.steps.front() {
            script.steps.pop_front();
            outages.insert(script.program, outage);
        }
        if let Some(outage) = outages.get(&script.program) {
            return Some(api.error(*outage));
        }
        let answer = script.program.next_answer(&mut script.steps, &script.worktree)?;
        script.answers += 1;
        Some(api.answer(&body["model"], answer, BILLED, is_streamed))
    }
}
