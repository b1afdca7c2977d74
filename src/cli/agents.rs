//! `okaeri agents`: lists the agents, prints a description, or tries one on a pane.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use serde::Serialize;
use serde_json::json;

use super::exit_code::ExitCode;
use super::output::{BAD, DOUBTFUL, FAINT, GOOD};
use super::table::{self, Cell};
use crate::agents::trial::{self, Step};
use crate::agents::{self, Agent, Entry, Probe, Recognition, Tie, command_line};
use crate::context::{self, Context};
use crate::host::{Processes, child, parallel};
use crate::model::Session;
use crate::tmux::{self, Pane, Tmux};

/// All the programs are asked at once, and some take seconds to start.
const VERSION_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(clap::Args)]
pub struct Args {
    /// Print this agent's description
    name: Option<String>,
    /// Try the description on a live pane: a tmux session's name, or a pane's id such as %3
    #[arg(long = "try", value_name = "PANE", requires = "name")]
    pane: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// What holds for one agent.
#[derive(Serialize)]
struct Row {
    name: String,
    title: String,
    /// The user's description. Nothing if it is shipped.
    file: Option<String>,
    program: Option<String>,
    /// Nothing if it is not installed, or does not tell its version.
    installed: Option<String>,
    tested: Vec<String>,
    tie: &'static str,
    flags_visible: bool,
    vault: bool,
    continue_prompt: bool,
    rehearsal: bool,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let entries = match &args.name {
        Some(name) => vec![agents::entry(name)?],
        None => agents::entries(),
    };
    if let Some(pane) = &args.pane {
        let steps = try_on(&*entries[0].agent, pane, context)?;
        if args.json {
            say!("{:#}", json!({"steps": steps}));
        } else {
            table::print(&Vec::from_iter(steps.iter().map(step_cells)));
        }
        return Ok(ExitCode::attention_if(steps.iter().any(|step| !step.matched)));
    }
    if args.name.is_some() && !args.json {
        entries[0].text.lines().for_each(|line| say!("{line}"));
        return Ok(ExitCode::Success);
    }
    let rows = parallel::map(&entries, |entry| row(entry, context));
    let problems = agents::problems();
    if args.json {
        say!("{:#}", json!({"agents": rows, "problems": problems}));
    } else {
        print_table(&rows);
    }
    Ok(ExitCode::attention_if(!problems.is_empty()))
}

fn row(entry: &Entry, context: &Context) -> Row {
    let description = entry.agent.description();
    let program = which::which(context.program_for(&description.name)).ok();
    let version = |program| {
        let output = child::output(Command::new(program).arg("--version"), VERSION_TIMEOUT).ok()?;
        version_in(&String::from_utf8_lossy(&output.stdout)).filter(|_| output.status.success())
    };
    let has_code = entry.code.is_some();
    Row {
        name: description.name.to_string(),
        title: description.title.clone(),
        file: entry.file.as_ref().map(|file| file.display().to_string()),
        installed: program.as_ref().and_then(version),
        program: program.as_ref().map(|program| program.display().to_string()),
        tested: description.tested.clone(),
        tie: match description.tie {
            _ if has_code => "code",
            Some(Tie::Open { .. }) => "open",
            Some(Tie::File { .. }) => "file",
            Some(Tie::Log { .. }) => "log",
            Some(Tie::Shown { .. }) => "shown",
            None if description.has_ids() => "none",
            None => "directory",
        },
        flags_visible: !description.hides_arguments,
        vault: match entry.code {
            Some(_) => description.commands.dump.is_none(),
            None => description.store.is_some(),
        },
        continue_prompt: has_code,
        rehearsal: !description.rehearse.is_empty(),
    }
}

/// The first word like `1.2.3` or `1.2.3-beta.1`.
fn version_in(text: &str) -> Option<String> {
    let words = text.split(|c: char| c.is_whitespace() || c == '/');
    let mut words = words.map(|word| word.trim_start_matches('v').trim_end_matches(['.', ',']));
    let is_version =
        |word: &&str| word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('.');
    words.find(is_version).map(str::to_owned)
}

fn print_table(rows: &[Row]) {
    let header = ["AGENT", "INSTALLED", "TESTED", "TIE", "FLAGS", "VAULT", "PROMPT", "REHEARSAL"];
    let mut lines = vec![Vec::from(header.map(|word| Cell::new(word, FAINT)))];
    for row in rows {
        let installed = match &row.installed {
            Some(version) if row.tested.contains(version) => Cell::new(version, GOOD),
            Some(version) => Cell::new(version, DOUBTFUL),
            None if row.program.is_some() => Cell::new("unknown", DOUBTFUL),
            None => Cell::new("no", FAINT),
        };
        let tested = if row.tested.is_empty() { "-".into() } else { row.tested.join(", ") };
        let mut line =
            vec![Cell::plain(&row.name), installed, Cell::plain(tested), Cell::plain(row.tie)];
        for holds in [row.flags_visible, row.vault, row.continue_prompt, row.rehearsal] {
            line.push(if holds { Cell::plain("yes") } else { Cell::new("no", FAINT) });
        }
        line.extend(row.file.iter().map(|file| Cell::new(file, FAINT)));
        lines.push(line);
    }
    table::print(&lines);
}

fn try_on(agent: &dyn Agent, wanted: &str, context: &Context) -> Result<Vec<Step>> {
    let description = agent.description();
    let records = context.store.read()?;
    let tmux = Tmux::new(&context::tmux_program(&records)?, &tmux::default_socket());
    let panes = tmux.list().with_context(|| format!("cannot look for the pane {wanted}"))?;
    let is_wanted = |pane: &&Pane| pane.id == wanted || pane.session_name == wanted;
    let panes: Vec<_> = panes.iter().filter(is_wanted).collect();
    ensure!(
        !panes.is_empty(),
        "tmux has no session or pane {wanted}; `tmux list-panes -a` lists them"
    );

    let processes = Processes::all()?;
    let mut programs = Vec::new();
    for pane in panes {
        let Some(root) = processes.get(pane.pid) else { continue };
        for launcher in [root].into_iter().chain(processes.descendants(root)) {
            let process = match agent.recognise(launcher, &processes) {
                Recognition::Interactive(process) => process,
                Recognition::NotInteractive => {
                    let detail = format!("process {} is not a session to keep", launcher.pid);
                    return Ok(vec![Step::new("ignore", false, detail)]);
                }
                Recognition::No => {
                    programs
                        .extend(command_line::program(launcher.argv()).map(ToString::to_string));
                    continue;
                }
            };
            let is_its = |session: &&Session| {
                session.agent == description.name && session.process() == Some(&process.id())
            };
            let screen = tmux.screen(&pane.id)?;
            let probe = Probe {
                description,
                process,
                env: process.env(),
                session: records.sessions.iter().find(is_its),
                has_pane: true,
                title: &|| Some(pane.title.clone()),
                screen: &|| Some(screen.clone()),
                styled_screen: &|| tmux.styled_screen(&pane.id).ok(),
                screen_changed: true,
            };
            return Ok(trial::run(agent, launcher, &probe));
        }
    }
    let detail =
        format!("no process there is {}; it runs {}", description.name, programs.join(", "));
    Ok(vec![Step::new("program", false, detail)])
}

fn step_cells(step: &Step) -> Vec<Cell> {
    let verdict = if step.matched { Cell::new("ok", GOOD) } else { Cell::new("no", BAD) };
    vec![verdict, Cell::plain(step.key), Cell::plain(&step.detail)]
}
