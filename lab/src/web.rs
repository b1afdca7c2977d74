//! `okaeri web` in a sandbox, and plain requests to it.

use std::process::Command;

use serde_json::{Value, json};

use crate::{Job, Sandbox, programs, wait_for};

pub struct WebServer<'a> {
    sandbox: &'a Sandbox,
    pub job: Job,
    /// Like `127.0.0.1:40000`.
    pub address: String,
}

#[derive(Debug)]
pub struct Reply {
    /// 0 if there was no answer.
    pub status: u16,
    pub headers: String,
    pub body: String,
}

impl Reply {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

/// Makes one request with curl, past any proxy and any `.curlrc`.
pub fn request(url: &str, options: &[&str]) -> Reply {
    let mut curl = Command::new(programs::tool("curl"));
    curl.args(["--disable", "--silent", "--include", "--path-as-is", "--noproxy", "*"]);
    curl.args(["--max-time", "120", "--header", "Expect:"]).args(options).arg(url);
    let text = String::from_utf8_lossy(&curl.output().unwrap().stdout).into_owned();
    let (headers, body) = text.split_once("\r\n\r\n").unwrap_or_default();
    let status = headers.split(' ').nth(1).map_or(0, |status| status.parse().unwrap());
    Reply { status, headers: headers.to_lowercase(), body: body.into() }
}

/// The header that carries a device's token.
pub fn bearer(token: &str) -> String {
    format!("Authorization: Bearer {token}")
}

impl<'a> WebServer<'a> {
    /// Starts one as a service, on a free port.
    pub fn start(sandbox: &'a Sandbox) -> Self {
        Self::start_at(sandbox, "127.0.0.1:0")
    }

    pub fn start_at(sandbox: &'a Sandbox, address: &str) -> Self {
        let job =
            sandbox.spawn(sandbox.service_command("okaeri").args(["web", "--listen", address]));
        let address = wait_for("the server to listen", || {
            Some(job.stderr().split_once("listening on http://")?.1.split_once('\n')?.0.to_owned())
        });
        Self { sandbox, job, address }
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub fn request(&self, path: &str, options: &[&str]) -> Reply {
        request(&self.url(path), options)
    }

    /// Runs `okaeri web pair`, and returns its link.
    #[track_caller]
    pub fn pairing_link(&self, arguments: &[&str]) -> String {
        let output = self.sandbox.okaeri(&[&["web", "pair"], arguments].concat()).success();
        output.stdout.lines().find(|line| line.starts_with("http")).expect("a link").into()
    }

    #[track_caller]
    pub fn pairing_code(&self, arguments: &[&str]) -> String {
        self.pairing_link(arguments).split_once("#pair=").expect("a code").1.into()
    }

    pub fn send_code(&self, code: &str) -> Reply {
        self.request("/pair", &["--data-binary", &json!({"code": code}).to_string()])
    }

    /// Pairs a device, and returns its token.
    #[track_caller]
    pub fn pair(&self, name: &str) -> String {
        let reply = self.send_code(&self.pairing_code(&["--name", name]));
        reply.json()["token"].as_str().expect("a token").into()
    }

    /// Follows the overview as the page does, until `look` finds something in it.
    #[track_caller]
    pub fn wait_for<T>(&self, token: &str, what: &str, look: impl Fn(&Value) -> Option<T>) -> T {
        let mut path = String::from("/api/sessions");
        wait_for(what, || {
            let overview = self.request(&path, &["--header", &bearer(token)]).json();
            path = format!("/api/sessions?after={}", overview["version"].as_str()?);
            look(&overview)
        })
    }
}
