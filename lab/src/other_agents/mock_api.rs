//! The OpenAI Responses, OpenAI Chat Completions and Gemini APIs on loopback.
//!
//! Each client wraps prompts in context of its own, so a prompt is one word behind [`MARK`], and
//! is found wherever it is in the request.

use serde_json::{Value, json};

use crate::mock_server::{self, Log, MockServer, Reply, document};

pub const MARK: &str = "MARK-";

/// What the mock answers to a prompt.
pub fn answer_to(word: &str) -> String {
    format!("answered-{word}")
}

/// A turn is the prompts that it was sent.
pub type MockApi = MockServer<Vec<String>>;

pub fn start() -> MockApi {
    MockServer::start(|log, path, body| {
        let text = answer(log, body);
        Some(if path.ends_with("/responses") {
            event_stream(&response_events(&text), "")
        } else if path.ends_with("/chat/completions") && body["stream"] == true {
            event_stream(&[chat_completion(&text, true)], "data: [DONE]\n\n")
        } else if path.ends_with("/chat/completions") {
            document(&chat_completion(&text, false))
        } else if path.ends_with(":streamGenerateContent") {
            event_stream(&[generated_content(&text)], "")
        } else if path.ends_with(":generateContent") {
            document(&generated_content(&text))
        } else {
            return None;
        })
    })
}

fn answer(log: &Log<Vec<String>>, body: &Value) -> String {
    let prompts = prompts_in(&body.to_string());
    let newest = prompts.last().cloned().unwrap_or_default();
    // A request for a title or a summary offers no tools.
    if body["tools"].as_array().is_none_or(Vec::is_empty) {
        return format!("about {newest}");
    }
    log.take(prompts, &newest);
    answer_to(&newest)
}

fn prompts_in(request: &str) -> Vec<String> {
    let mut prompts = Vec::new();
    for rest in request.split(MARK).skip(1) {
        let word: String = rest.chars().take_while(|c| c.is_alphanumeric()).collect();
        if !prompts.contains(&word) {
            prompts.push(word);
        }
    }
    prompts
}

fn response_events(text: &str) -> [Value; 3] {
    let item = json!({
        "type": "message",
        "id": "msg_mock",
        "role": "assistant",
        "content": [{"type": "output_text", "text": text}],
    });
    let usage = json!({"input_tokens": 1, "output_tokens": 1, "total_tokens": 2});
    [
        json!({"type": "response.created", "response": {"id": "resp_mock"}}),
        json!({"type": "response.output_item.done", "output_index": 0, "item": item}),
        json!({"type": "response.completed", "response": {"id": "resp_mock", "usage": usage}}),
    ]
}

fn chat_completion(text: &str, streamed: bool) -> Value {
    let (object, key) = match streamed {
        true => ("chat.completion.chunk", "delta"),
        false => ("chat.completion", "message"),
    };
    let message = json!({"role": "assistant", "content": text});
    json!({
        "id": "chat_mock",
        "object": object,
        "created": 0,
        "model": "mock",
        "choices": [{"index": 0, key: message, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
    })
}

fn generated_content(text: &str) -> Value {
    let content = json!({"role": "model", "parts": [{"text": text}]});
    json!({
        "candidates": [{"content": content, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
    })
}

fn event_stream(events: &[Value], trailer: &str) -> Reply {
    let frames: Vec<_> = events.iter().map(|event| format!("data: {event}\n\n")).collect();
    mock_server::events(frames.concat() + trailer)
}
