//! `claude remote-control`, the server whose sessions are started from a phone. It needs a real
//! login, so its lines and files are those of public reports, and no contract test holds it.
//!
//! Each session is a child with a registry file and a transcript. After a signal, a start in the
//! same directory brings them all back; after a crash, only the first.
//!
//! Lines typed into its pane stand for the phone and the network:
//!
//! | line | effect |
//! |---|---|
//! | `new` | starts another session |
//! | `say N TEXT` | prompts session N, counted from 1; the answer shows in the pane |
//! | `offline` | exits 1, as after ten minutes without a network |
//! | `end` | exits 0 |
//!
//! | switch | effect on a start |
//! |---|---|
//! | `logged-out` | exits 1, asking for a login |
//! | `already-served` | exits 1, since another server still holds the directory |
//! | `die` | exits 1 with the switch's text |
//! | `server-question` | asks `Enable Remote Control? (y/n)`; an untrusted directory asks too |
//!
//! It logs `launch`, and `serving` (`sessions`, the conversation ids) once it is connected.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{self, Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::{env, fs, thread};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::arguments::Arguments;
use crate::session::Session;
use crate::switches::Switches;
use crate::terminal::show;
use crate::{config, log, registry, transcript};

const OPTIONS: &str = "\
--name <name>
--remote-control-session-name-prefix <prefix>
-c, --continue
--session-id <id>
--permission-mode <mode>
--settings <file>
--chrome
--no-chrome
-d, --debug
--debug-file <path>
-v, --verbose
--spawn <mode>
--capacity <N>
--create-session-in-dir
--no-create-session-in-dir
";

struct Server {
    environment: String,
    mode: Option<String>,
    capacity: String,
    sessions: Vec<(Uuid, Child)>,
}

pub fn run(words: &[String], switches: &Switches) -> Result<()> {
    let arguments = Arguments::parse(words, OPTIONS)?;
    check_start(switches)?;
    let mut signals = Session::signals()?;
    let server = Arc::new(Mutex::new(Server::start(&arguments)?));
    let signalled = server.clone();
    thread::spawn(move || {
        signals.forever().next();
        signalled.lock().expect("no thread panicked").exit(0)
    });

    for line in io::stdin().lines().map_while(Result::ok) {
        server.lock().expect("no thread panicked").obey(line.trim())?;
    }
    // It also runs without a terminal.
    loop {
        thread::park();
    }
}

fn check_start(switches: &Switches) -> Result<()> {
    switches.delay("slow-start");
    ensure!(
        !switches.is_set("logged-out"),
        "Error: You must be logged in to use Remote Control.\n\nRemote Control is only available \
         with claude.ai subscriptions. Run `claude auth login` to sign in with your claude.ai \
         account."
    );
    let cwd = env::current_dir()?;
    if let Some(Ok(state)) = config::state()
        && !config::is_trusted(&state, &cwd)
    {
        confirm(&format!("Trust {}? [y/N]", cwd.display()))?;
        config::trust(state, &cwd)?;
    }
    if switches.is_set("server-question") {
        confirm("Enable Remote Control? (y/n)")?;
    }
    let continues = env::args().any(|word| word == "--continue");
    ensure!(
        !(continues && switches.is_set("session-expired")),
        "Error: No recent session found in this directory."
    );
    if let Some(words) = switches.text("die") {
        bail!(words);
    }
    ensure!(
        !switches.is_set("already-served"),
        "Error: This folder is already served by another Claude Code on this device. Stop it first."
    );
    Ok(())
}

fn confirm(question: &str) -> Result<()> {
    show(question);
    let answer = io::stdin().lines().next().context("Error: Workspace not trusted.")??;
    log::event("chose", json!({"option": answer}));
    ensure!(answer.trim() == "y", "Remote Control was not started.");
    Ok(())
}

fn pointer_file() -> PathBuf {
    transcript::project().join("bridge-pointer.json")
}

fn remote_id(conversation: &Uuid) -> String {
    format!("session_{}", conversation.simple())
}

impl Server {
    fn start(arguments: &Arguments) -> Result<Self> {
        let pointer: Value = serde_json::from_slice(&fs::read(pointer_file()).unwrap_or_default())
            .unwrap_or_default();
        let environment = pointer["environmentId"].as_str().map(str::to_owned);
        let mut server = Self {
            environment: environment.unwrap_or(format!("env_{}", Uuid::new_v4().simple())),
            mode: arguments.value("--permission-mode").map(str::to_owned),
            capacity: arguments.value("--capacity").unwrap_or("32").into(),
            sessions: Vec::new(),
        };
        let first = [pointer["sessionId"].clone()];
        for id in pointer["activeSessionIds"].as_array().map_or(&first[..], Vec::as_slice) {
            if let Some(id) = id.as_str().and_then(|id| id.strip_prefix("session_")) {
                server.open(id.parse()?)?;
            }
        }
        if server.sessions.is_empty() && !arguments.has("--no-create-session-in-dir") {
            server.open(Uuid::new_v4())?;
        }
        server.announce()?;
        let ids: Vec<_> = server.sessions.iter().map(|(id, _)| id.to_string()).collect();
        log::event("serving", json!({"sessions": ids}));
        Ok(server)
    }

    fn obey(&mut self, line: &str) -> Result<()> {
        match line.splitn(3, ' ').collect::<Vec<_>>()[..] {
            ["new"] => {
                self.open(Uuid::new_v4())?;
                self.announce()?;
            }
            ["say", number, text] => {
                let session = self.sessions.get_mut(number.parse::<usize>()?.wrapping_sub(1));
                let input = session.and_then(|(_, child)| child.stdin.as_mut());
                writeln!(input.context("no such session")?, "{text}")?;
            }
            ["offline"] => {
                show("Error: Server unreachable for 10 minutes, giving up.");
                self.exit(1);
            }
            ["end"] => self.exit(0),
            _ => {}
        }
        Ok(())
    }

    fn open(&mut self, conversation: Uuid) -> Result<()> {
        let id = conversation.to_string();
        let url = format!("https://api.invalid/v1/code/sessions/{}", remote_id(&conversation));
        let opening = if transcript::find(&id).is_some() { "--resume" } else { "--session-id" };
        let child = Command::new(env::current_exe()?)
            .arg0("claude")
            .args(["--print", "--sdk-url", &url, opening, &id])
            .args(self.mode.iter().flat_map(|mode| ["--permission-mode", mode]))
            .stdin(Stdio::piped())
            .spawn()?;
        self.sessions.push((conversation, child));
        Ok(())
    }

    fn announce(&self) -> Result<()> {
        self.write_pointer(false)?;
        let cwd = env::current_dir()?;
        let state = if self.sessions.is_empty() { "Ready" } else { "Connected" };
        show(&format!(
            "·✔︎· {state} · {} · HEAD\n    Capacity: {}/{} · New sessions will be created in the \
             current directory\nContinue coding in the Claude mobile app or \
             https://claude.ai/code?environment={}\nspace to show QR code",
            cwd.file_name().unwrap_or_default().display(),
            self.sessions.len(),
            self.capacity,
            self.environment,
        ));
        Ok(())
    }

    fn write_pointer(&self, with_all_sessions: bool) -> Result<()> {
        let ids: Vec<_> = self.sessions.iter().map(|(id, _)| remote_id(id)).collect();
        let mut pointer = json!({
            "sessionId": ids.first(),
            "environmentId": self.environment,
            "source": "standalone",
            "pid": process::id(),
            "procStart": registry::start_ticks("self"),
        });
        if with_all_sessions {
            pointer["activeSessionIds"] = ids.into();
        }
        fs::create_dir_all(transcript::project())?;
        Ok(fs::write(pointer_file(), pointer.to_string())?)
    }

    fn exit(&mut self, code: i32) -> ! {
        let _ = self.write_pointer(true);
        for (_, child) in &mut self.sessions {
            // Waiting closes its input, at which it ends.
            let _ = child.wait();
        }
        process::exit(code)
    }
}
