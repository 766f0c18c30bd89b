//! The protocol's side of the server.

use std::borrow::Cow;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult, PaginatedRequestParams,
    ProgressNotificationParam, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::sync::mpsc::{self, UnboundedSender};

use super::tool::Tool;
use crate::call::Call;
use crate::error::Result;
use crate::process::{self, Cancel};
use crate::reporter::{Level, Listener, Reporter};
use crate::text;

/// Many clients give up on a call that has shown no progress for a minute.
const HEARTBEAT: Duration = Duration::from_secs(10);

struct Server {
    call: Call,
    tools: Vec<Arc<Tool>>,
    instructions: Option<&'static str>,
    /// Of the calls that are under way.
    running: Arc<Mutex<Vec<Arc<Cancel>>>>,
}

/// Passes a call's progress on, and keeps its warnings and hints for its result.
struct Notices {
    progress: UnboundedSender<String>,
    kept: Mutex<Vec<String>>,
}

impl Listener for Notices {
    fn notice(&self, level: Level, text: &str) {
        match level {
            Level::Progress | Level::Live => drop(self.progress.send(text.to_owned())),
            Level::Hint | Level::Warning => {
                self.kept.lock().unwrap_or_else(PoisonError::into_inner).push(text.to_owned())
            }
        }
    }

    fn shows_progress(&self) -> bool {
        false
    }
}

pub(super) fn run(call: Call, tools: Vec<Tool>, instructions: Option<&'static str>) -> Result<()> {
    let (input, output) = process::take_standard_streams()?;
    let running = Arc::<Mutex<Vec<Arc<Cancel>>>>::default();
    let server =
        Server { call, tools: tools.into_iter().map(Arc::new).collect(), instructions, running: running.clone() };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let ended = runtime.block_on(async {
        match server.serve((tokio::fs::File::from_std(input), tokio::fs::File::from_std(output))).await {
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            started => Ok(started?.waiting().await.map(drop)?),
        }
    });
    // A check is ended, and a target's move is finished, before the process goes.
    let unfinished = running.lock().unwrap_or_else(PoisonError::into_inner).clone();
    unfinished.iter().for_each(|cancel| cancel.request());
    unfinished.iter().for_each(|cancel| cancel.wait_for_critical_sections());
    runtime.shutdown_background();
    ended
}

impl Server {
    /// Runs the tool on a thread of its own, as the verbs block.
    async fn run_tool(
        &self,
        tool: Arc<Tool>,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> CallToolResult {
        let ((progress, mut steps), (done, mut result)) = (mpsc::unbounded_channel(), tokio::sync::oneshot::channel());
        let (notices, cancel) =
            (Arc::new(Notices { progress, kept: Mutex::default() }), Arc::new(Cancel::on_signals()));
        let call =
            Call { reporter: Reporter::new(notices.clone()), cancel: Cancel::clone(&cancel), ..self.call.clone() };
        self.running.lock().unwrap_or_else(PoisonError::into_inner).push(cancel.clone());
        let (running, own) = (self.running.clone(), cancel.clone());
        std::thread::spawn(move || {
            // A signal then cancels the call, and ends the process only when that has stopped.
            let section = call.cancel.critical_section();
            let warnings = || std::mem::take(&mut *notices.kept.lock().unwrap_or_else(PoisonError::into_inner));
            let _ = done.send(tool.call(&call, request.arguments.unwrap_or_default(), warnings));
            drop(section);
            running.lock().unwrap_or_else(PoisonError::into_inner).retain(|other| !Arc::ptr_eq(other, &own));
        });
        let (token, mut latest, mut count) = (context.meta.get_progress_token(), "working".to_owned(), 0.0);
        loop {
            tokio::select! {
                biased;
                Some(step) = steps.recv() => latest = step,
                result = &mut result => return result.unwrap_or_else(|_| CallToolResult::error(Vec::new())),
                () = context.ct.cancelled(), if !cancel.is_cancelled() => {
                    cancel.request();
                    continue;
                }
                () = tokio::time::sleep(HEARTBEAT) => {}
            }
            if let Some(token) = token.clone().filter(|_| !latest.is_empty() && !cancel.is_cancelled()) {
                count += 1.0;
                let step = ProgressNotificationParam::new(token, count).with_message(text::beginning(&latest, 200));
                // A client that has gone has cancelled the call.
                let _ = context.peer.notify_progress(step).await;
            }
        }
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let mut info = ServerConfig::new(ServerCapabilities::builder().enable_tools().build());
        info.server_info = Implementation::new("boop", env!("CARGO_PKG_VERSION"));
        info.instructions = self.instructions.map(str::to_owned);
        info
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.iter().map(|tool| tool.description.clone()).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = self.tools.iter().find(|tool| tool.description.name == request.name) else {
            let known: Vec<Cow<str>> = self.tools.iter().map(|tool| tool.description.name.clone()).collect();
            let message = format!(
                "there is no tool '{}'; the tools are {}",
                text::beginning(&request.name, 100),
                known.join(", ")
            );
            return Err(ErrorData::invalid_params(message, None));
        };
        Ok(self.run_tool(tool.clone(), request, context).await.into())
    }
}
