//! The OpenAI Responses, OpenAI Chat Completions and Gemini APIs on loopback.
//!
//! Each client wraps prompts in context of its own, so a prompt is one word behind [`MARK`], and
//! is found wherever it is in the request.

use serde_json::{Value, json};

use crate::mock_server::{self, Call, Log, MockServer, Reply, document};

pub const MARK: &str = "MARK-";

/// What the mock answers to a prompt.
pub fn answer_to(word: &str) -> String {
    format!("answered-{word}")
}

/// A prompt that starts with this is answered by a shell command that makes a file of its name.
pub const RUN: &str = "RUN";

/// One request that was made for a conversation.
#[derive(Clone, Debug, Default)]
pub struct Turn {
    /// Oldest first.
    pub prompts: Vec<String>,
    /// The key that was presented.
    pub key: String,
    pub offers_shell: bool,
    /// The sandbox that Codex last told the model it is in.
    pub sandbox: Option<String>,
}

pub type MockApi = MockServer<Turn>;

enum Answer {
    Text(String),
    Shell { tool: &'static str, word: String },
}

pub fn start() -> MockApi {
    MockServer::serve(|log, call| {
        let Call { path, body, .. } = call;
        let answer = answer(log, call);
        Some(if path.ends_with("/responses") {
            event_stream(&response_events(&answer), "")
        } else if path.ends_with("/chat/completions") && body["stream"] == true {
            event_stream(&[chat_completion(&answer, true)], "data: [DONE]\n\n")
        } else if path.ends_with("/chat/completions") {
            document(&chat_completion(&answer, false))
        } else if path.ends_with(":streamGenerateContent") {
            event_stream(&[generated_content(&answer)], "")
        } else if path.ends_with(":generateContent") {
            document(&generated_content(&answer))
        } else {
            return None;
        })
    })
}

fn answer(log: &Log<Turn>, Call { body, key, .. }: &Call) -> Answer {
    const SHELL_TOOLS: [&str; 3] = ["exec_command", "bash", "run_shell_command"];
    let request = body.to_string();
    let prompts = prompts_in(&request);
    let newest = prompts.last().cloned().unwrap_or_default();
    // A request for a title or a summary offers no tools.
    if body["tools"].as_array().is_none_or(Vec::is_empty) {
        return Answer::Text(format!("about {newest}"));
    }
    let tools = body["tools"].to_string();
    let shell = SHELL_TOOLS.into_iter().find(|name| tools.contains(&format!(r#""name":"{name}""#)));
    let sandbox =
        request.rsplit_once("`sandbox_mode` is `").and_then(|(_, rest)| rest.split('`').next());
    let turn = Turn {
        prompts,
        key: key.clone(),
        offers_shell: shell.is_some(),
        sandbox: sandbox.map(From::from),
    };
    log.take(turn, &newest);
    match shell {
        Some(tool) if newest.starts_with(RUN) && !request.contains(&command(&newest)) => {
            Answer::Shell { tool, word: newest }
        }
        _ => Answer::Text(answer_to(&newest)),
    }
}

/// The shell command that answers a [`RUN`] prompt.
pub fn command(word: &str) -> String {
    format!("touch {word}")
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

fn response_events(answer: &Answer) -> [Value; 3] {
    let item = match answer {
        Answer::Text(text) => json!({
            "type": "message",
            "id": "msg_mock",
            "role": "assistant",
            "content": [{"type": "output_text", "text": text}],
        }),
        Answer::Shell { tool, word } => {
            let arguments = json!({
                "cmd": command(word),
                "sandbox_permissions": "require_escalated",
                "justification": "May I?",
            });
            json!({
                "type": "function_call",
                "call_id": format!("call_{word}"),
                "name": tool,
                "arguments": arguments.to_string(),
            })
        }
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1, "total_tokens": 2});
    [
        json!({"type": "response.created", "response": {"id": "resp_mock"}}),
        json!({"type": "response.output_item.done", "output_index": 0, "item": item}),
        json!({"type": "response.completed", "response": {"id": "resp_mock", "usage": usage}}),
    ]
}

fn chat_completion(answer: &Answer, streamed: bool) -> Value {
    let (object, key) = match streamed {
        true => ("chat.completion.chunk", "delta"),
        false => ("chat.completion", "message"),
    };
    let (message, finish) = match answer {
        Answer::Text(text) => (json!({"role": "assistant", "content": text}), "stop"),
        Answer::Shell { tool, word } => {
            let arguments = json!({"command": command(word), "description": "Make a file"});
            let call = json!({
                "index": 0,
                "id": format!("call_{word}"),
                "type": "function",
                "function": {"name": tool, "arguments": arguments.to_string()},
            });
            (json!({"role": "assistant", "content": null, "tool_calls": [call]}), "tool_calls")
        }
    };
    json!({
        "id": "chat_mock",
        "object": object,
        "created": 0,
        "model": "mock",
        "choices": [{"index": 0, key: message, "finish_reason": finish}],
        "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
    })
}

fn generated_content(answer: &Answer) -> Value {
    let part = match answer {
        Answer::Text(text) => json!({"text": text}),
        Answer::Shell { tool, word } => {
            json!({"functionCall": {"name": tool, "args": {"command": command(word)}}})
        }
    };
    let content = json!({"role": "model", "parts": [part]});
    json!({
        "candidates": [{"content": content, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
    })
}

fn event_stream(events: &[Value], trailer: &str) -> Reply {
    let frames: Vec<_> = events.iter().map(|event| format!("data: {event}\n\n")).collect();
    mock_server::events(frames.concat() + trailer)
}
