//! What the mock APIs share: a server on loopback that keeps the turns it is sent, and can hold one.

use std::io::Cursor;
use std::sync::{Arc, Condvar, Mutex};
use std::thread;

use serde_json::Value;
use tiny_http::{Header, Request, Response, Server};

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

/// One request to a mock.
pub struct Call {
    /// Without the query.
    pub path: String,
    pub body: Value,
    /// The API key or bearer token that was presented; empty if there was none.
    pub key: String,
}

impl Call {
    fn read(request: &mut Request) -> Self {
        let header = |name: &'static str| {
            let found = request.headers().iter().find(|header| header.field.equiv(name));
            found.map(|header| header.value.as_str().trim_start_matches("Bearer ").to_owned())
        };
        let key = header("authorization").or_else(|| header("x-api-key")).unwrap_or_default();
        let path = request.url().split('?').next().unwrap_or_default().to_owned();
        Self { path, key, body: serde_json::from_reader(request.as_reader()).unwrap_or_default() }
    }
}

impl<Turn: Clone + Send + 'static> MockServer<Turn> {
    /// `answer` gets each request's path and body, and gives nothing for a path it does not know.
    pub fn start(answer: fn(&Log<Turn>, &str, &Value) -> Option<Reply>) -> Self {
        Self::serve(move |log, call| answer(log, &call.path, &call.body))
    }

    /// The same, for an `answer` that looks at the key too.
    pub fn serve(
        answer: impl Fn(&Log<Turn>, &Call) -> Option<Reply> + Copy + Send + 'static,
    ) -> Self {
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
                    let call = Call::read(&mut request);
                    let unknown = || Response::from_string("").with_status_code(404);
                    let reply = answer(&log, &call).unwrap_or_else(unknown);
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

    /// The newest of them that passes the test.
    pub fn find_turn(&self, test: impl Fn(&Turn) -> bool) -> Option<Turn> {
        self.log.turns.lock().unwrap().iter().rfind(|turn| test(turn)).cloned()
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

pub fn header(name: &str, value: &str) -> Header {
    Header::from_bytes(name, value).expect("the header is ASCII")
}

fn reply(content_type: &str, body: String) -> Reply {
    Response::from_data(body).with_header(header("Content-Type", content_type))
}
