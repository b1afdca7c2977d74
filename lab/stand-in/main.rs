//! A stand-in for Claude Code: the same arguments, files, exit codes and dialogs, with no model
//! behind it. `lab/tests/contract.rs` holds it to the real one.
//!
//! Build it with `cargo build -p okaeri-lab --example stand-in` and install it as `claude`.
//!
//! # Turns
//!
//! A typed line is a turn, answered with the prompts so far: `turns=2 seen=[apple|banana]`.
//! As with the mock API, words in the prompt change the turn:
//!
//! | in the prompt | effect |
//! |---|---|
//! | `SLOW` | stays `busy` until the switch `release` is set |
//! | `TOOL Bash {"command": "…"}` | runs the command as a child, within the turn |
//! | the same with `"run_in_background": true` | the status is `shell` until the command ends |
//! | either, in manual mode without `--allowedTools` | asks for permission first; any line allows it |
//! | `TOOL AskUserQuestion {"questions": [{"question": "…"}]}` | asks, until any line answers |
//! | `TOOL CronCreate {"cron": "…", "prompt": "…"}` | schedules a task, which never fires |
//! | `LIMIT <seconds since 1970>` | fails with a usage limit that ends then |
//!
//! It draws the prompt box and the footer. Shift-tab changes the mode, Ctrl-U empties the prompt,
//! and a bracketed paste may hold newlines.
//!
//! It knows `/clear`, `/exit`, `/rename`, `/model`, `/cd`, `/resume`, `/remote-control` (which
//! turns the link on or off) and `/background`, which hands the conversation to a background worker
//! under a new id and leaves `parkedJobId` in the registry. Two commands are its own: `/mode MODE`,
//! and `/lose-link`, after which the link is gone as it is when the connection fails.
//!
//! At SIGUSR1 it tidies up and exits with 1, as an agent does at an exception.
//!
//! `claude remote-control` is described in `server.rs`.
//!
//! # Switches
//!
//! A switch is a file, since a restore does not replay the environment. `~/.stand-in/NAME` applies
//! to every session. `~/.stand-in/SCOPE/NAME` applies to the sessions whose conversation id,
//! Remote Control name or directory name is `SCOPE`. `NAME.once` is deleted by its first use.
//!
//! | name | content | effect |
//! |---|---|---|
//! | `slow-start` | seconds | waits before it does anything else |
//! | `die` | last words | every start fails with exit code 1 |
//! | `die-on-resume` | last words | the same, but only with `--resume` |
//! | `slow-death` | seconds | a failing start lingers, registered but without a status |
//! | `slow-exit` | seconds | waits between a signal and leaving |
//! | `open-stubs` | | resumes a metadata-only transcript as an empty conversation |
//! | `sweep` | | at launch, deletes transcripts and side files older than 30 days, and the registry files of dead processes |
//! | `network-up` | | `--remote-control` gets a `bridgeSessionId`; looked at once, at launch |
//! | `no-link-on-resume` | | a resumed session gets none even so |
//! | `summary-menu` | an order of `summary full never`, or nothing | a resume opens the "Resume from summary" menu |
//! | `dialog` | its text | blocks on a yes-or-no dialog before it registers |
//! | `logged-out` | | `auth status` exits 1, and the footer says so |
//! | `expired-token` | seconds | the next start takes this long to refresh the login; a start that overlaps it sets `logged-out` |
//! | `stale-id` | | `/clear` leaves the old id in the registry |
//! | `release` | | lets `SLOW` turns end |
//! | `options` | lines like `--novel <value>` | further options to accept |
//! | `version` | like `2.1.289` | the version to report, and to behave as where versions differ |
//!
//! # Log
//!
//! `~/.stand-in/log.jsonl` gets a line per event, each with `event`, `pid` and `time` (ms):
//! `launch` (`argv`, `cwd`, `env`), `ready` (`conversation`, `model`, `mode`), `prompt`
//! (`conversation`, `text`), `key` (each one that a dialog gets), `chose` (`option`), `overlap`.
//!
//! # Where it is more lenient
//!
//! Without a `.claude.json` every directory is trusted, and root may bypass permissions.

mod arguments;
mod commands;
mod config;
mod dialogs;
mod log;
mod registry;
mod server;
mod session;
mod start;
mod switches;
mod terminal;
mod tools;
mod transcript;
mod turn;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use arguments::Arguments;
use switches::Switches;
use terminal::show;

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "{error:#}");
        // The real one takes time to shut down. A busy tmux drops what is printed at the very exit.
        std::thread::sleep(std::time::Duration::from_millis(100));
        ExitCode::FAILURE
    })
}

fn run() -> Result<ExitCode> {
    let switches = Switches::here();
    let options = arguments::options(&switches);
    let words = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
    let argv: Vec<String> = words.collect();
    let parsed = Arguments::parse(&argv[1..], &options);

    match &parsed {
        Ok(arguments) if arguments.has("--version") => {
            show(&format!("{} (Claude Code)", switches.version()));
        }
        _ if argv.get(1).is_some_and(|verb| verb == "remote-control" || verb == "rc") => {
            log::launch(&argv);
            server::run(&argv[2..], &switches)?;
        }
        Ok(arguments) if arguments.has("--help") => show(&arguments::help(&options)),
        _ if argv[1..].starts_with(&["auth".into(), "status".into()]) => {
            let logged_in = !switches.is_set("logged-out");
            let method = if logged_in { "claude.ai" } else { "none" };
            let status = json!({"loggedIn": logged_in, "authMethod": method});
            show(&format!("{status:#}"));
            return Ok(ExitCode::from(u8::from(!logged_in)));
        }
        _ => {
            log::launch(&argv);
            start::run(&parsed?)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
