//! The Anthropic Messages API on loopback, for the real Claude Code to talk to. It answers by the
//! rules in [`crate::answers`], and keeps the requests for a test to look at.

use serde_json::{Value, json};
use uuid::Uuid;

use crate::answers;
use crate::mock_server::{self, Call, Log, MockServer, Reply, document, header};

pub type MockApi = MockServer<Turn>;

#[derive(Clone, Debug)]
pub struct Turn {
    pub model: String,
    pub effort: String,
    pub prompts: Vec<String>,
    pub tools: Vec<String>,
    /// The API key or bearer token that was presented.
    pub key: String,
    pub system_prompt: String,
    /// The first message, with all that the client has added to it.
    pub context: String,
}

pub fn start() -> MockApi {
    MockServer::serve(|log, call| match call.path.as_str() {
        "/v1/messages" => Some(answer(log, call)),
        "/v1/messages/count_tokens" => Some(document(&json!({"input_tokens": 10}))),
        _ => None,
    })
}

fn answer(log: &Log<Turn>, call: &Call) -> Reply {
    let body = &call.body;
    let from_user: Vec<_> =
        items(&body["messages"]).filter(|message| message["role"] == "user").collect();
    let turn = Turn {
        model: text(&body["model"]),
        effort: text(&body["output_config"]["effort"]),
        prompts: from_user.iter().flat_map(|message| typed(message)).collect(),
        tools: items(&body["tools"]).map(|tool| text(&tool["name"])).collect(),
        key: call.key.clone(),
        context: body["messages"][0].to_string(),
        system_prompt: items(&body["system"]).map(|block| text(&block["text"])).collect(),
    };
    let mut block = json!({"type": "text", "text": answers::listing(&turn.prompts)});
    if !turn.tools.is_empty() {
        // Empty when the client is only returning the result of a tool.
        let newest = from_user.last().and_then(|last| typed(last).pop()).unwrap_or_default();
        log.take(turn, &newest);
        if let Some(resets_at) = answers::limit(&newest) {
            return usage_limit(resets_at);
        }
        if answers::is_overloaded(&newest) {
            let error = json!({"type": "overloaded_error", "message": "Overloaded"});
            let reply = document(&json!({"type": "error", "error": error})).with_status_code(529);
            return reply.with_header(header("x-should-retry", "false"));
        }
        if let Some((name, input)) = answers::tool_call(&newest) {
            let id = format!("toolu_{}", Uuid::new_v4().simple());
            block = json!({"type": "tool_use", "id": id, "name": name, "input": input});
        }
    }
    let message = json!({
        "id": format!("msg_{}", Uuid::new_v4().simple()),
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "stop_reason": if block["type"] == "text" { "end_turn" } else { "tool_use" },
        "content": [block],
        "usage": {"input_tokens": 10, "output_tokens": 1},
    });
    if body["stream"] == true { event_stream(message) } else { document(&message) }
}

/// The refusal that a subscriber gets at the five-hour limit.
fn usage_limit(resets_at: i64) -> Reply {
    let error = json!({"type": "rate_limit_error", "message": "The limit has been reached."});
    document(&json!({"type": "error", "error": error}))
        .with_status_code(429)
        .with_header(header("anthropic-ratelimit-unified-status", "rejected"))
        .with_header(header("anthropic-ratelimit-unified-reset", &resets_at.to_string()))
        .with_header(header("anthropic-ratelimit-unified-representative-claim", "five_hour"))
        .with_header(header("x-should-retry", "false"))
}

/// What a person typed in a message, without the `<tagged>` context that the client adds.
fn typed(message: &Value) -> Vec<String> {
    let content = &message["content"];
    let texts = content.as_str().into_iter();
    (texts.chain(items(content).filter_map(|block| block["text"].as_str())))
        .map(|text| text.trim().to_owned())
        .filter(|text| !text.is_empty() && !text.starts_with('<'))
        .collect()
}

fn event_stream(mut message: Value) -> Reply {
    let mut block = message["content"][0].take();
    let stop = json!({"stop_reason": message["stop_reason"].take()});
    message["content"] = json!([]);
    let delta = if block["type"] == "text" {
        json!({"type": "text_delta", "text": std::mem::replace(&mut block["text"], json!(""))})
    } else {
        let input = std::mem::replace(&mut block["input"], json!({}));
        json!({"type": "input_json_delta", "partial_json": input.to_string()})
    };
    let events = [
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": stop, "usage": message["usage"]}),
        json!({"type": "message_stop"}),
    ];
    let events = events.map(|event| format!("event: {}\ndata: {event}\n\n", text(&event["type"])));
    mock_server::events(events.concat())
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
