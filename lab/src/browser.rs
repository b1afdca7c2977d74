//! Headless Chromium as a phone, driven through chromedriver. It is outside any sandbox, so it
//! lives through a sandbox's reboot as a phone would.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::thread;

use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{programs, wait_for, wait_until, web};

pub const WIDTH: u32 = 390;
pub const HEIGHT: u32 = 844;

const FLAGS: [&str; 10] = [
    // The proxy of a test makes its own certificate.
    "--ignore-certificate-errors",
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

pub struct Browser {
    driver: Child,
    /// The address of its WebDriver session.
    session: String,
    home: TempDir,
}

impl Browser {
    pub fn start() -> Self {
        let home = tempfile::Builder::new().prefix("ok-browser").tempdir_in("/tmp").unwrap();
        let log = home.path().join("driver.log");
        let driver = Command::new(programs::tool("chromedriver"))
            .arg("--port=0")
            .env_clear()
            .envs([("HOME", home.path()), ("TMPDIR", home.path())])
            .envs([("PATH", "/usr/bin:/bin"), ("LANG", "C.UTF-8")])
            .stdin(Stdio::null())
            .stdout(File::create(&log).unwrap())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .unwrap();
        let mut browser = Self { driver, session: String::new(), home };
        browser.session = wait_for("chromedriver to listen", || {
            let log = fs::read_to_string(&log).ok()?;
            let port = log.split_once("successfully on port ")?.1.split_once('.')?.0;
            Some(format!("http://127.0.0.1:{port}/session"))
        });
        let session = browser.call("", browser.capabilities());
        browser.session += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser
    }

    fn capabilities(&self) -> Value {
        let mut flags = FLAGS.map(String::from).to_vec();
        flags.push(format!("--user-data-dir={}", self.home.path().join("profile").display()));
        // As root, Chromium does not start with its own sandbox.
        if geteuid().is_root() {
            flags.push("--no-sandbox".into());
        }
        let screen = json!({"width": WIDTH, "height": HEIGHT, "pixelRatio": 2, "touch": true});
        json!({"capabilities": {"alwaysMatch": {
            "goog:loggingPrefs": {"browser": "ALL"},
            "goog:chromeOptions": {
                "binary": programs::tool("chromium"),
                "args": flags,
                "mobileEmulation": {"deviceMetrics": screen},
            },
        }}})
    }

    fn try_call(&self, path: &str, body: Value) -> Result<Value, String> {
        let body = body.to_string();
        let options = ["--header", "Content-Type: application/json", "--data-binary", &body];
        let reply = web::request(&format!("{}{path}", self.session), &options);
        if reply.status == 200 { Ok(reply.json()["value"].take()) } else { Err(reply.body) }
    }

    #[track_caller]
    fn call(&self, path: &str, body: Value) -> Value {
        self.try_call(path, body).unwrap_or_else(|error| panic!("WebDriver {path}: {error}"))
    }

    #[track_caller]
    pub fn open(&self, url: &str) {
        self.call("/url", json!({"url": url}));
    }

    #[track_caller]
    pub fn reload(&self) {
        self.call("/refresh", json!({}));
    }

    /// The value of a JavaScript expression, awaited.
    #[track_caller]
    pub fn evaluate(&self, expression: &str) -> Value {
        self.call("/execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    /// The text of each visible element that a CSS selector matches.
    #[track_caller]
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        let texts = format!("{all}.filter(e => e.checkVisibility()).map(e => e.innerText)");
        serde_json::from_value(self.evaluate(&texts)).unwrap()
    }

    #[track_caller]
    pub fn wait_for_text(&self, selector: &str, text: &str) {
        wait_until(&format!("{text:?} in {selector}"), || {
            self.texts(selector).iter().any(|shown| shown.contains(text))
        });
    }

    /// Taps the element, once it is there, enabled and not covered.
    #[track_caller]
    pub fn tap(&self, selector: &str) {
        let enabled = format!("{selector}:not(:disabled)");
        let centre = format!(
            "document.querySelector({})?.scrollIntoView({{block: 'center'}})",
            json!(enabled)
        );
        wait_for(&format!("a tap on {selector}"), || {
            self.evaluate(&centre);
            self.try_call(&format!("{}/click", self.find(&enabled)?), json!({})).ok()
        });
    }

    /// Touches the screen at a point, whatever is there.
    pub fn touch(&self, x: f64, y: f64) {
        for (kind, points) in [("touchStart", json!([{"x": x, "y": y}])), ("touchEnd", json!([]))] {
            self.devtools("Input.dispatchTouchEvent", json!({"type": kind, "touchPoints": points}));
        }
    }

    /// Opens a tab and goes to it, which hides the one before. Returns the handle of that.
    pub fn new_tab(&self) -> Value {
        let before = web::request(&format!("{}/window", self.session), &[]).json()["value"].take();
        self.go_to_tab(self.call("/window/new", json!({"type": "tab"}))["handle"].take());
        before
    }

    pub fn go_to_tab(&self, handle: Value) {
        self.call("/window", json!({"handle": handle}));
    }

    #[track_caller]
    pub fn type_into(&self, selector: &str, text: &str) {
        wait_for(&format!("typing into {selector}"), || {
            let field = self.find(selector)?;
            self.try_call(&format!("{field}/clear"), json!({})).ok()?;
            self.try_call(&format!("{field}/value"), json!({"text": text})).ok()
        });
    }

    /// An element's path in the WebDriver session.
    fn find(&self, selector: &str) -> Option<String> {
        let found = self.try_call("/element", json!({"using": "css selector", "value": selector}));
        Some(format!("/element/{}", found.ok()?.as_object()?.values().next()?.as_str()?))
    }

    /// What the console has got since the last call, but for failed requests and what the
    /// browser's own first tab says.
    pub fn console(&self) -> Vec<Value> {
        let mut entries: Vec<Value> =
            serde_json::from_value(self.call("/se/log", json!({"type": "browser"}))).unwrap();
        let is_browsers_own = |entry: &Value| entry["message"].to_string().contains("chrome://");
        entries.retain(|entry| entry["source"] != "network" && !is_browsers_own(entry));
        entries
    }

    /// Runs a command of the Chrome DevTools Protocol.
    #[track_caller]
    pub fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.call("/goog/cdp/execute", json!({"cmd": command, "params": parameters}))
    }

    /// `light` or `dark`.
    pub fn set_colour_scheme(&self, scheme: &str) {
        let feature = json!({"name": "prefers-color-scheme", "value": scheme});
        self.devtools("Emulation.setEmulatedMedia", json!({"features": [feature]}));
    }

    /// The screen as a PNG file's bytes.
    pub fn screenshot(&self) -> Vec<u8> {
        let encoded = self.devtools("Page.captureScreenshot", json!({}));
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(encoded["data"].as_str().unwrap().as_bytes()).unwrap();
        Command::new("base64").arg("--decode").arg(file.path()).output().unwrap().stdout
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        if thread::panicking() {
            let text = json!({"script": "return document.body.innerText", "args": []});
            eprintln!("--- the page\n{:?}", self.try_call("/execute/sync", text));
            eprintln!(
                "--- its console\n{:?}",
                self.try_call("/se/log", json!({"type": "browser"}))
            );
        }
        if !self.session.is_empty() {
            web::request(&self.session, &["--request", "DELETE"]);
        }
        let _ = kill_process_group(Pid::from_child(&self.driver), Signal::KILL);
        let _ = self.driver.wait();
    }
}
