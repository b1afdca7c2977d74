//! From the command line to a session that is ready, or to its last words.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::mpsc::{self, Sender};
use std::{env, thread};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::arguments::Arguments;
use crate::registry::{self, Registry};
use crate::session::{Session, State};
use crate::switches::{self, Switches};
use crate::terminal::{self, show};
use crate::transcript::{self, Transcript, new_id};
use crate::{commands, config, dialogs, log};

pub fn run(arguments: &Arguments) -> Result<()> {
    check(arguments)?;
    let resumed = if arguments.has("--continue") {
        Some(transcript::newest_here().context("No conversation found to continue")?)
    } else {
        arguments.value("--resume").filter(|id| Uuid::try_parse(id).is_ok()).map(str::to_owned)
    };
    let id = match &resumed {
        Some(id) if !arguments.has("--fork-session") => id.clone(),
        _ => arguments.value("--session-id").map_or_else(new_id, str::to_owned),
    };
    let switches = Switches::here()
        .scoped(arguments.value("--remote-control"))
        .scoped(Some(resumed.as_ref().unwrap_or(&id)));

    switches.delay("slow-start");
    refresh_login(&switches)?;
    if switches.is_set("sweep") {
        config::sweep();
        registry::remove_leftovers();
    }
    if let Some(words) = switches.text("die") {
        switches.delay("slow-death");
        bail!(words);
    }
    if !arguments.has("--print") && !arguments.has("--bg") {
        dialogs::before_start(&switches)?;
    }
    if arguments.has("--bg") {
        fs::create_dir_all(registry::background_mark(&id))?;
    }
    let transcript = new_transcript(&id, arguments)?;

    let signals = Session::signals()?;
    let version = switches.version();
    let registry = Registry::create(first_entry(&id, &version, arguments)?)?;
    let state = State {
        registry,
        transcript,
        version,
        background_commands: 0,
        may_bypass: arguments.has("--allow-dangerously-skip-permissions"),
        tools_allowed: arguments.has("--allowed-tools"),
    };
    let (entered, lines) = mpsc::channel();
    let session = Session::new(state, switches, signals, lines);

    let result = open(&session, arguments, resumed.as_deref());
    if let Err(error) = result.and_then(|()| converse(&session, arguments, entered)) {
        session.switches.delay("slow-death");
        let _ = writeln!(io::stderr(), "{error:#}");
        session.exit(1);
    }
    session.exit(0)
}

fn check(arguments: &Arguments) -> Result<()> {
    if let Some(id) = arguments.value("--session-id") {
        let resumes = arguments.has("--resume") || arguments.has("--continue");
        ensure!(
            !resumes || arguments.has("--fork-session"),
            "Error: --session-id with --continue or --resume also needs --fork-session."
        );
        ensure!(transcript::find(id).is_none(), "Error: Session ID {id} is already in use.");
    }
    let is_missing = |value: &&str| !value.starts_with('{') && !Path::new(value).exists();
    if let Some(path) = arguments.value("--settings").filter(is_missing) {
        bail!("Error: Settings file not found: {path}");
    }
    if let Some(path) = arguments.values("--mcp-config").find(is_missing) {
        bail!("Error: Invalid MCP configuration:\nMCP config file not found: {path}");
    }
    Ok(())
}

/// A refresh token can be used once: two starts that refresh together log everyone out.
fn refresh_login(switches: &Switches) -> Result<()> {
    let Ok(token) = File::open(switches::directory().join("expired-token")) else {
        return Ok(());
    };
    if token.try_lock().is_err() {
        log::event("overlap", json!({}));
        return Ok(fs::write(switches::directory().join("logged-out"), "")?);
    }
    switches.delay("expired-token");
    Ok(fs::remove_file(switches::directory().join("expired-token"))?)
}

fn new_transcript(id: &str, arguments: &Arguments) -> Result<Transcript> {
    if !arguments.has("--worktree") {
        return Ok(Transcript::new(id));
    }
    let name = arguments.value("--worktree").map_or_else(new_id, str::to_owned);
    let worktree = env::current_dir()?.join(".claude/worktrees").join(name);
    fs::create_dir_all(&worktree)?;
    env::set_current_dir(&worktree)?;
    let mut transcript = Transcript::new(id);
    transcript.worktree = Some(worktree);
    Ok(transcript)
}

fn first_entry(id: &str, version: &str, arguments: &Arguments) -> Result<Value> {
    let cwd = env::current_dir()?;
    let folder = cwd.file_name().unwrap_or_default().to_string_lossy();
    let in_background = arguments.has("--bg");
    Ok(json!({
        "sessionId": id,
        "cwd": cwd.to_string_lossy(),
        "version": version,
        "kind": if in_background { "bg" } else { "interactive" },
        "jobId": id.get(..8).filter(|_| in_background),
        "entrypoint": if arguments.has("--print") { "sdk-cli" } else { "cli" },
        "name": format!("{folder}-{}", &new_id()[..2]),
        "nameSource": "derived",
    }))
}

/// Opens the conversation. The registry gets a status only if this succeeds.
fn open(session: &Session, arguments: &Arguments, resumed: Option<&str>) -> Result<()> {
    let switches = &session.switches;
    if let Some(id) = resumed {
        resume(session, id, arguments)?;
    } else if arguments.has("--resume") {
        dialogs::picker(arguments.value("--resume").unwrap_or_default())?;
    }

    let state = &mut *session.state();
    let mode = match arguments.value("--permission-mode") {
        _ if arguments.has("--dangerously-skip-permissions") => "bypassPermissions".into(),
        Some(mode) => mode.into(),
        None => config::default_mode(),
    };
    state.may_bypass |= mode == "bypassPermissions";
    state.set_mode(&mode);
    let transcript = &mut state.transcript;
    if let Some(model) = arguments.value("--model") {
        transcript.model = commands::model_id(model);
    }
    if let Some(name) = arguments.value("--name") {
        transcript.title = Some(name.into());
    }
    if let Some(title) = &transcript.title {
        state.registry.update(json!({"name": title, "nameSource": "user"}))?;
    }

    let logged_out = switches.is_set("logged-out");
    let refused = logged_out || (resumed.is_some() && switches.is_set("no-link-on-resume"));
    if arguments.has("--remote-control") && !refused && switches.is_set("network-up") {
        let link = format!("session_{}", Uuid::new_v4().simple());
        state.registry.update(json!({"bridgeSessionId": link}))?;
    }
    if let Some((_, link)) = arguments.value("--sdk-url").and_then(|url| url.rsplit_once('/')) {
        state.registry.update(json!({"bridgeSessionId": link}))?;
    }
    if !arguments.has("--print") {
        show(&format!("Claude Code v{} (stand-in)", state.version));
    }
    if logged_out {
        show("Not logged in · run /login");
    }
    if !arguments.has("--print") && !arguments.has("--bg") {
        terminal::open_prompt();
    }
    let Transcript { id, model, mode, .. } = transcript;
    log::event("ready", json!({"conversation": id, "model": model, "mode": mode}));
    Ok(state.rest()?)
}

fn resume(session: &Session, id: &str, arguments: &Arguments) -> Result<()> {
    let switches = &session.switches;
    if let Some(words) = switches.text("die-on-resume") {
        bail!(words);
    }
    let forks = arguments.has("--fork-session");
    ensure!(
        forks || arguments.has("--bg") || !registry::runs_in_background(id),
        "Session {id} is running as a background session. Use `claude attach` to open it."
    );
    let mut transcript = Transcript::load(id)
        .filter(|transcript| transcript.has_messages() || switches.is_set("open-stubs"))
        .with_context(|| format!("No conversation found with session ID: {id}"))?;

    if let Some(order) = switches.text("summary-menu") {
        session.state().registry.set_status("waiting", Some("dialog open"))?;
        if dialogs::summary_menu(&order)? {
            transcript.prompts = vec!["summary".into()];
        }
    }

    let mut state = session.state();
    if forks {
        transcript.fork(&state.transcript.id);
    } else {
        transcript.add_metadata()?;
    }
    if let Some(worktree) = transcript.worktree.as_ref().filter(|path| path.is_dir())
        && !arguments.has("--worktree")
    {
        env::set_current_dir(worktree)?;
        state.registry.update(json!({"cwd": worktree.to_string_lossy()}))?;
    }
    state.transcript = transcript;
    Ok(())
}

fn converse(session: &Session, arguments: &Arguments, entered: Sender<String>) -> Result<()> {
    let prints_once = arguments.has("--print") && !arguments.has("--sdk-url");
    if !prints_once && !arguments.has("--bg") {
        let session = session.clone();
        thread::spawn(move || terminal::read_lines(&entered, || session.state().next_mode()));
    }
    if let Some(prompt) = &arguments.prompt {
        commands::obey(session, prompt)?;
    }
    if prints_once {
        return Ok(());
    }
    if arguments.has("--bg") {
        loop {
            thread::park();
        }
    }
    while let Some(line) = session.next_line() {
        commands::obey(session, line.trim())?;
    }
    session.switches.delay("slow-exit");
    Ok(())
}
