//! The four model APIs, as far as one answer or one error goes.

use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};

use crate::support::http::Response;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Api {
    Anthropic,
    Responses,
    Chat,
    Gemini,
}

pub(super) enum Answer {
    Text(String),
    /// A tool's name and its input.
    Call(String, Value),
}

/// Why a service does not answer.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Outage {
    /// With its end in seconds since 1970, for the APIs that tell it.
    UsageLimit(i64),
    Overload,
}

/// Read and written.
#[derive(Clone, Copy)]
pub(super) struct Tokens(pub(super) u64, pub(super) u64);

fn new_id(prefix: &str) -> String {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    format!("{prefix}_{}", NEXT.fetch_add(1, Ordering::Relaxed))
}

impl Api {
    pub(super) fn at(path: &str) -> Option<Api> {
        let endings = [
            ("/messages", Api::Anthropic),
            ("/responses", Api::Responses),
            ("/chat/completions", Api::Chat),
            ("enerateContent", Api::Gemini),
        ];
        endings.into_iter().find(|(ending, _)| path.ends_with(ending)).map(|(_, api)| api)
    }

    pub(super) fn answer(self, model: &Value, answer: Answer, tokens: Tokens, is_streamed: bool) -> Response {
        match self {
            Api::Anthropic => anthropic(model, answer, tokens),
            Api::Responses => responses(answer, tokens),
            Api::Chat => chat(model, answer, tokens, is_streamed),
            Api::Gemini => gemini(answer, tokens, is_streamed),
        }
    }

    /// The headers keep the agents' own retries short.
    pub(super) fn error(self, outage: Outage) -> Response {
        let openai = |kind: &str, text: &str| json!({ "error": { "type": kind, "code": kind, "message": text } });
        let anthropic = |kind: &str, text: &str| json!({ "type": "error", "error": { "type": kind, "message": text } });
        let google = |code: u16, status: &str, text: &str, details: Value| {
            Response::json(
                code,
                json!({ "error": { "code": code, "status": status, "message": text, "details": details } }),
            )
        };
        match (self, outage) {
            (Api::Anthropic, Outage::UsageLimit(end)) => {
                return Response::json(
                    429,
                    anthropic("rate_limit_error", "This would exceed your account's rate limit."),
                )
                .with("retry-after", 7200)
                .with("anthropic-ratelimit-unified-status", "rejected")
                .with("anthropic-ratelimit-unified-representative-claim", "five_hour")
                .with("anthropic-ratelimit-unified-reset", end);
            }
            (Api::Anthropic, Outage::Overload) => Response::json(529, anthropic("overloaded_error", "Overloaded")),
            (Api::Responses, Outage::UsageLimit(end)) => {
                let error = json!({ "type": "usage_limit_reached", "plan_type": "plus", "resets_at": end });
                Response::json(429, json!({ "error": error }))
            }
            (Api::Chat, Outage::UsageLimit(_)) => Response::json(
                429,
                openai("insufficient_quota", "You exceeded your current quota, please check your plan."),
            ),
            (Api::Responses | Api::Chat, Outage::Overload) => {
                Response::json(503, openai("server_is_overloaded", "The server is overloaded"))
            }
            (Api::Gemini, Outage::UsageLimit(_)) => {
                let violations = json!([{ "quotaId": "GenerateRequestsPerDayPerProjectPerModel" }]);
                let details =
                    json!([{ "@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": violations }]);
                google(429, "RESOURCE_EXHAUSTED", "You exceeded your current quota.", details)
            }
            (Api::Gemini, Outage::Overload) => google(503, "UNAVAILABLE", "The model is overloaded.", json!([])),
        }
        .with("retry-after", 0)
        .with("retry-after-ms", 1)
        .with("x-should-retry", false)
    }
}

fn anthropic(model: &Value, answer: Answer, Tokens(read, written): Tokens) -> Response {
    let (block, delta, stop) = match answer {
        Answer::Text(text) => {
            (json!({ "type": "text", "text": "" }), json!({ "type": "text_delta", "text": text }), "end_turn")
        }
        Answer::Call(tool, input) => (
            json!({ "type": "tool_use", "id": new_id("toolu"), "name": tool, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            "tool_use",
        ),
    };
    let usage = json!({ "input_tokens": read, "output_tokens": 0 });
    let message = json!({ "id": new_id("msg"), "type": "message", "role": "assistant", "model": model, "content": [], "usage": usage });
    Response::events([
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop }, "usage": { "output_tokens": written } }),
        json!({ "type": "message_stop" }),
    ])
}

fn responses(answer: Answer, Tokens(read, written): Tokens) -> Response {
    let item = match answer {
        Answer::Text(text) => {
            json!({ "type": "message", "role": "assistant", "content": [{ "type": "output_text", "text": text }] })
        }
        Answer::Call(tool, input) => {
            json!({ "type": "custom_tool_call", "call_id": new_id("call"), "name": tool, "input": input })
        }
    };
    let usage = json!({ "input_tokens": read, "output_tokens": written, "total_tokens": read + written });
    let id = new_id("resp");
    Response::events([
        json!({ "type": "response.created", "response": { "id": id } }),
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": { "id": id, "usage": usage } }),
    ])
}

fn chat(model: &Value, answer: Answer, Tokens(read, written): Tokens, is_streamed: bool) -> Response {
    let (message, finish) = match answer {
        Answer::Text(text) => (json!({ "role": "assistant", "content": text }), "stop"),
        Answer::Call(tool, input) => {
            let function = json!({ "name": tool, "arguments": input.to_string() });
            let call = json!({ "index": 0, "id": new_id("call"), "type": "function", "function": function });
            (json!({ "role": "assistant", "tool_calls": [call] }), "tool_calls")
        }
    };
    let (id, usage) = (
        new_id("chat"),
        json!({ "prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written }),
    );
    let with = |object: &str, choice: Value, usage: &Value| json!({ "id": id, "object": object, "created": 1, "model": model, "choices": [choice], "usage": usage });
    if !is_streamed {
        let choice = json!({ "index": 0, "message": message, "finish_reason": finish });
        return Response::json(200, with("chat.completion", choice, &usage));
    }
    Response::events([
        with("chat.completion.chunk", json!({ "index": 0, "delta": message }), &Value::Null),
        with("chat.completion.chunk", json!({ "index": 0, "delta": {}, "finish_reason": finish }), &usage),
        json!("[DONE]"),
    ])
}

fn gemini(answer: Answer, Tokens(read, written): Tokens, is_streamed: bool) -> Response {
    let parts = match answer {
        Answer::Call(tool, input) => vec![json!({ "functionCall": { "name": tool, "args": input } })],
        // As a real model does, it breaks its text in the middle of words.
        Answer::Text(text) if is_streamed => text.split_inclusive('o').map(|piece| json!({ "text": piece })).collect(),
        Answer::Text(text) => vec![json!({ "text": text })],
    };
    let usage = json!({ "promptTokenCount": read, "candidatesTokenCount": written, "totalTokenCount": read + written });
    let chunk =
        |part| json!({ "candidates": [{ "content": { "role": "model", "parts": [part] } }], "usageMetadata": usage });
    let mut chunks: Vec<_> = parts.into_iter().map(chunk).collect();
    chunks.last_mut().unwrap()["candidates"][0]["finishReason"] = "STOP".into();
    if is_streamed { Response::events(chunks) } else { Response::json(200, chunks.remove(0)) }
}
