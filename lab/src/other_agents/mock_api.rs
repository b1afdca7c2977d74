//! The OpenAI Responses, OpenAI Chat Completions and Gemini APIs on loopback.
//!
//! Each client wraps prompts in context of its own, so a prompt is one word behind [`MARK`], and
//! is found wherever it is in the request.

use std::sync::{Arc, Condvar, Mutex};
use std::thread;

use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};

use crate::answers;

pub const MARK: &str = "MARK-";

/// What the mock answers to a prompt.
pub fn answer_to(word: &str) -> String {
    format!("answered-{word}")
}

pub struct MockApi {
    server: Arc<Server>,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    turns: Mutex<Vec<Vec<String>>>,
    released: Mutex<bool>,
    release: Condvar,
}

impl MockApi {
    pub fn start() -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").expect("loopback is up"));
        let shared = Arc::<Shared>::default();
        let api = Self { server: server.clone(), shared: shared.clone() };
        thread::spawn(move || {
            for request in server.incoming_requests() {
                let shared = shared.clone();
                thread::spawn(move || shared.serve(request));
            }
        });
        api
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }

    /// The prompts in each request so far that was made for a conversation.
    pub fn turns(&self) -> Vec<Vec<String>> {
        self.shared.turns.lock().unwrap().clone()
    }

    /// Lets `SLOW` turns end, now and from now on.
    pub fn release(&self) {
        *self.shared.released.lock().unwrap() = true;
        self.shared.release.notify_all();
    }
}

impl Drop for MockApi {
    fn drop(&mut self) {
        self.release();
        self.server.unblock();
    }
}

impl Shared {
    fn serve(&self, mut request: Request) {
        let body: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
        let text = self.answer(&body);
        let path = request.url();
        let (content_type, content) = if path.ends_with("/responses") {
            event_stream(&response_events(&text), "")
        } else if path.ends_with("/chat/completions") && body["stream"] == true {
            event_stream(&[chat_completion(&text, true)], "data: [DONE]\n\n")
        } else if path.ends_with("/chat/completions") {
            document(&chat_completion(&text, false))
        } else if path.contains(":streamGenerateContent") {
            event_stream(&[generated_content(&text)], "")
        } else if path.contains(":generateContent") {
            document(&generated_content(&text))
        } else {
            let _ = request.respond(Response::empty(404));
            return;
        };
        let header = Header::from_bytes("Content-Type", content_type).expect("it is ASCII");
        // The client is gone if the test killed it mid-turn.
        let _ = request.respond(Response::from_data(content).with_header(header));
    }

    fn answer(&self, body: &Value) -> String {
        let prompts = prompts_in(&body.to_string());
        let newest = prompts.last().cloned().unwrap_or_default();
        // A request for a title or a summary offers no tools.
        if body["tools"].as_array().is_none_or(Vec::is_empty) {
            return format!("about {newest}");
        }
        self.turns.lock().unwrap().push(prompts);
        if answers::is_slow(&newest) {
            let released = self.released.lock().unwrap();
            drop(self.release.wait_while(released, |done| !*done));
        }
        answer_to(&newest)
    }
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

fn event_stream(events: &[Value], trailer: &str) -> (&'static str, String) {
    let frames: Vec<_> = events.iter().map(|e| format!("data: {e}\n\n")).collect();
    ("text/event-stream", frames.concat() + trailer)
}

fn document(body: &Value) -> (&'static str, String) {
    ("application/json", body.to_string())
}
