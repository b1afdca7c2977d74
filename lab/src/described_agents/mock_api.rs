//! The OpenAI Chat Completions API on loopback, with replies of the length and shape of real ones.
//!
//! A prompt is one word behind [`MARK`], and is found wherever it is in the request.

use serde_json::{Value, json};

use crate::mock_server::{self, MockServer};

pub const MARK: &str = "MARK-";

/// Ends the base URL of an agent that offers the model no tools. From any other, a request without
/// tools is for a title or the like.
pub const WITHOUT_TOOLS: &str = "/without-tools";

/// A turn is the prompts that it was sent.
pub type MockApi = MockServer<Vec<String>>;

const MARKDOWN: &str = "## What changed\n\n1. Renamed `old_name`\n1. Ran the **whole** suite\n\n\
    | file | lines |\n|---|---|\n| main.rs | 12 |\n\n```rust\nfn main() {}\n```\n\n\
    The rest is in [the manual](https://example.org/manual), which is _long enough to wrap at the \
    edge of any ordinary terminal_, and so takes more than one line of it. **Markdown** ends here.";
const JAPANESE: &str = "設定ファイルを確認しました。問題は見つかりませんでしたので、このまま作業を続けてください。\
    テストもすべて通っています。変更した箇所は三つで、どれも小さなものです。以上です。";
const POLITE: &str = "Let me know if there is anything else that I can do for you today.";

/// The answer to a prompt. Those that start with `polite` all get the same one.
fn answer_to(word: &str) -> String {
    match word {
        "markdown" => MARKDOWN.into(),
        "japanese" => JAPANESE.into(),
        _ if word.starts_with("polite") => POLITE.into(),
        _ => format!("I have looked into it, and that is answered-{word}"),
    }
}

/// The end of that answer, as a screen shows it.
pub fn end_of_answer(word: &str) -> String {
    let answer = answer_to(word);
    let letters: Vec<_> = answer.chars().filter(|c| c.is_alphanumeric()).collect();
    letters[letters.len() - 16..].iter().collect()
}

pub fn start() -> MockApi {
    MockServer::start(|log, path, body| {
        if path.ends_with("/models") {
            let model = json!({"id": "mock", "object": "model", "created": 0, "owned_by": "mock"});
            return Some(mock_server::document(&json!({"object": "list", "data": [model]})));
        }
        if !path.ends_with("/chat/completions") {
            return None;
        }
        let mut text = String::from("A title");
        if body["tools"][0].is_object() || path.contains(WITHOUT_TOOLS) {
            let prompts = prompts_in(&body["messages"].to_string());
            let newest = prompts.last().cloned().unwrap_or_default();
            log.take(prompts, &newest);
            text = answer_to(&newest);
        }
        Some(if body["stream"] == true {
            let chunk = completion(&text, "chat.completion.chunk", "delta");
            mock_server::events(format!("data: {chunk}\n\ndata: [DONE]\n\n"))
        } else {
            mock_server::document(&completion(&text, "chat.completion", "message"))
        })
    })
}

fn prompts_in(request: &str) -> Vec<String> {
    let mut prompts = Vec::new();
    for rest in request.split(MARK).skip(1) {
        let word: String = rest.chars().take_while(char::is_ascii_alphanumeric).collect();
        if !prompts.contains(&word) {
            prompts.push(word);
        }
    }
    prompts
}

fn completion(text: &str, object: &str, key: &str) -> Value {
    let message = json!({"role": "assistant", "content": text});
    json!({
        "id": "chat_mock",
        "object": object,
        "created": 0,
        "model": "mock",
        "choices": [{"index": 0, key: message, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 2000, "completion_tokens": 20, "total_tokens": 2020},
    })
}
