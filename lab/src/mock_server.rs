//! What the mock APIs share: a server on loopback that keeps the turns it is sent, and can hold one.

use std::io::Cursor;
use std::sync::{Arc, Condvar, Mutex};
use std::thread;

use serde_json::Value;
use tiny_http::{Header, Response, Server};

pub type Reply = Response<Cursor<Vec<u8>>>;

pub struct MockServer<Turn> {
    server: Arc<Server>,
    log: Arc<Log<Turn>>,
}

pub struct Log<Turn> {
    turns: Mutex<Vec<Turn>>,
    released: Mutex<bool>,
    release: Condvar,
}

impl<Turn: Clone + Send + 'static> MockServer<Turn> {
    /// `answer` gets each request's path and body, and gives nothing for a path it does not know.
    pub fn start(answer: fn(&Log<Turn>, &str, &Value) -> Option<Reply>) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").expect("loopback is up"));
        let log = Arc::new(Log {
            turns: Mutex::default(),
            released: Mutex::default(),
            release: Condvar::new(),
        });
        let mock = Self { server: server.clone(), log: log.clone() };
        thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let log = log.clone();
                thread::spawn(move || {
                    let body = serde_json::from_reader(request.as_reader()).unwrap_or_default();
                    let path = request.url().split('?').next().unwrap_or_default();
                    let unknown = || Response::from_string("").with_status_code(404);
                    let reply = answer(&log, path, &body).unwrap_or_else(unknown);
                    // The client is gone if the test killed it mid-turn.
                    let _ = request.respond(reply);
                });
            }
        });
        mock
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }

    /// The requests so far that were made for a conversation, and not for a title or the like.
    pub fn turns(&self) -> Vec<Turn> {
        self.log.turns.lock().unwrap().clone()
    }
}

impl<Turn> MockServer<Turn> {
    /// Lets `SLOW` turns end, now and from now on.
    pub fn release(&self) {
        *self.log.released.lock().unwrap() = true;
        self.log.release.notify_all();
    }
}

impl<Turn> Drop for MockServer<Turn> {
    fn drop(&mut self) {
        self.release();
        self.server.unblock();
    }
}

impl<Turn> Log<Turn> {
    /// Keeps a turn, and waits to be released if its prompt is a slow one.
    pub fn take(&self, turn: Turn, prompt: &str) {
        self.turns.lock().unwrap().push(turn);
        if crate::answers::is_slow(prompt) {
            drop(self.release.wait_while(self.released.lock().unwrap(), |done| !*done));
        }
    }
}

pub fn document(body: &Value) -> Reply {
    reply("application/json", body.to_string())
}

pub fn events(frames: String) -> Reply {
    reply("text/event-stream", frames)
}

fn reply(content_type: &str, body: String) -> Reply {
    let header = Header::from_bytes("Content-Type", content_type).expect("the header is ASCII");
    Response::from_data(body).with_header(header)
}
