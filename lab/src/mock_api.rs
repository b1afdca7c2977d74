//! The Anthropic Messages API on loopback, for the real Claude Code to talk to. It answers by the
//! rules in [`crate::answers`], and keeps the requests for a test to look at.

use std::sync::{Arc, Condvar, Mutex};
use std::thread;

use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};
use uuid::Uuid;

use crate::answers;

pub struct MockApi {
    server: Arc<Server>,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    turns: Mutex<Vec<Turn>>,
    released: Mutex<bool>,
    release: Condvar,
}

/// A request made for the conversation itself, and not for a title or the like.
#[derive(Clone, Debug)]
pub struct Turn {
    pub model: String,
    pub prompts: Vec<String>,
    pub tools: Vec<String>,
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

    pub fn turns(&self) -> Vec<Turn> {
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
        let response = match request.url().split('?').next() {
            Some("/v1/messages") => self.answer(&body),
            Some("/v1/messages/count_tokens") => json_response(&json!({"input_tokens": 10})),
            _ => Response::from_string("").with_status_code(404),
        };
        // The client is gone if the test killed it mid-turn.
        let _ = request.respond(response);
    }

    fn answer(&self, body: &Value) -> Body {
        let from_user: Vec<_> =
            items(&body["messages"]).filter(|message| message["role"] == "user").collect();
        let turn = Turn {
            model: text(&body["model"]),
            prompts: from_user.iter().flat_map(|message| typed(message)).collect(),
            tools: items(&body["tools"]).map(|tool| text(&tool["name"])).collect(),
        };
        let mut block = json!({"type": "text", "text": answers::listing(&turn.prompts)});
        if !turn.tools.is_empty() {
            self.turns.lock().unwrap().push(turn);
            // Empty when the client is only returning the result of a tool.
            let newest = from_user.last().and_then(|last| typed(last).pop()).unwrap_or_default();
            if answers::is_slow(&newest) {
                drop(self.release.wait_while(self.released.lock().unwrap(), |done| !*done));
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
        if body["stream"] == true { event_stream(message) } else { json_response(&message) }
    }
}

type Body = Response<std::io::Cursor<Vec<u8>>>;

/// What a person typed in a message, without the `<tagged>` context that the client adds.
fn typed(message: &Value) -> Vec<String> {
    let content = &message["content"];
    let texts = content.as_str().into_iter();
    (texts.chain(items(content).filter_map(|block| block["text"].as_str())))
        .map(|text| text.trim().to_owned())
        .filter(|text| !text.is_empty() && !text.starts_with('<'))
        .collect()
}

fn event_stream(mut message: Value) -> Body {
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
    response("text/event-stream", events.concat())
}

fn json_response(body: &Value) -> Body {
    response("application/json", body.to_string())
}

fn response(content_type: &str, body: String) -> Body {
    let header = Header::from_bytes("Content-Type", content_type).expect("the header is ASCII");
    Response::from_data(body).with_header(header)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
