//! Gathers the evidence on how agents have ended.

use std::collections::HashMap;

use jiff::Timestamp;

use super::result::Scan;
use super::tmux_servers::TmuxServer;
use crate::agents::{self, Description};
use crate::context::Context;
use crate::host::{self, Process, parallel, service};
use crate::model::lifecycle::windows::QUIT_TAKES;
use crate::model::{
    Clock, DeadAgent, DeadPane, Ending, Evidence, ExitEvidence, Outside, PaneFate, ProcessId, Run,
    Session, Trace, WaitStatus,
};

/// What only the watcher sees.
#[derive(Default)]
pub struct Sightings {
    pub exits: HashMap<ProcessId, WaitStatus>,
    /// When each agent last read keys.
    pub keys: HashMap<ProcessId, KeysRead>,
}

/// The kernel does not say when keys were read, so the watcher knows only these bounds.
pub struct KeysRead {
    pub after: Timestamp,
    pub before: Clock,
}

/// Adds the sessions whose process is gone to the scan's observation.
pub fn add(context: &Context, scan: &mut Scan, dead: &[(&Session, &Run)], sightings: &Sightings) {
    let is_rebooted = |run: &Run| host::has_booted_since(&run.process);
    let just_ended = |run: &Run| run.ending.is_none() && !is_rebooted(run);
    // Before the listing: a status that is no longer to be had here has reached tmux by then.
    let status = |run: &Run| {
        let seen = sightings.exits.get(&run.process).copied();
        seen.or_else(|| Process::unreaped_status(&run.process))
    };
    let with_status =
        Vec::from_iter(dead.iter().map(|&(session, run)| (session, run, status(run))));
    // A listing from before the end would show a server that was being killed as alive.
    let mut servers = HashMap::new();
    for server in &scan.servers {
        if dead.iter().any(|(_, run)| just_ended(run) && run.server == server.id) {
            let (program, socket) = (server.tmux.program(), server.tmux.socket());
            servers.insert(&server.id, TmuxServer::list(server.id.clone(), program, socket));
        }
    }
    let had_no_answer =
        |run: &Run| run.ending.as_ref().is_some_and(|ending| ending.evidence.stopping.is_none());
    let must_ask = dead.iter().any(|(_, run)| just_ended(run) || had_no_answer(run));
    let stopping = if must_ask { service::manager().is_stopping() } else { Some(false) };

    let (listed, clock) = (&scan.servers, &scan.observation.clock);
    let found = parallel::map_in_shares(&with_status, |&(session, run, status)| {
        let server = servers.get(&run.server).or(listed.iter().find(|one| one.id == run.server));
        let mut agent = read(context, session, run, server, status, sightings, clock);
        (agent.ending.evidence.rebooted, agent.ending.evidence.stopping) =
            (is_rebooted(run), stopping);
        (session.id.clone(), agent)
    });
    scan.observation.stopping |= stopping == Some(true);
    scan.observation.dead = found.into_iter().collect();
}

fn read(
    context: &Context,
    session: &Session,
    run: &Run,
    server: Option<&TmuxServer>,
    from_kernel: Option<WaitStatus>,
    sightings: &Sightings,
    clock: &Clock,
) -> DeadAgent {
    let (agent, unknown) = (agents::named(&session.agent).ok(), Description::default());
    let description = agent.map_or(&unknown, |agent| agent.description());
    let pane = server.and_then(|server| server.listed().iter().find(|pane| pane.id == run.pane));

    let from_parent =
        || context.store.exit_status(&session.id, run.started).filter(|_| run.by_okaeri);
    let from_pane = || {
        let pane = pane.filter(|pane| pane.dead && !session.launch.from_shell)?;
        let ask_again = || server.filter(|_| run.ending.is_none())?.tmux.wait_status(&pane.id);
        pane.wait_status().or_else(ask_again)
    };
    let status = from_kernel.or_else(from_parent).or_else(from_pane);
    // A script around the agent may exit with 0 however the agent ended.
    let is_agents_own =
        from_kernel.is_some() || run.is_pane_command || session.launch.launchers.is_empty();

    let ExitEvidence { mut trace, mut report } = match agent {
        Some(agent) if run.ending.is_none() => agent.exit_evidence(session),
        _ => ExitEvidence::default(),
    };
    let last_lines_have = |texts: &[String]| {
        let screen = server.zip(pane).and_then(|(server, pane)| server.tmux.screen(&pane.id).ok());
        let screen = screen.unwrap_or_default();
        let mut lines = screen.lines().rev().filter(|line| !line.trim().is_empty()).take(6);
        lines.any(|line| texts.iter().any(|text| line.contains(text)))
    };
    if session.is_agent_server() && last_lines_have(&["^C".into()]) {
        trace = Trace::Quit;
    } else if trace == Trace::None && status.is_none() && last_lines_have(&description.farewell) {
        trace = Trace::Tidy;
    }
    if let Some(report) = report.as_mut().filter(|report| report.cwd == run.moved_from) {
        report.cwd = None;
    }
    // Keys that may have come before the last turn may be those of its prompt. Agents round times
    // down to the millisecond.
    let after_keys = sightings.keys.get(&run.process).is_some_and(|keys| {
        clock.since(&keys.before) < QUIT_TAKES
            && keys.after.as_millisecond() > session.last_used.as_millisecond()
    });
    let has_terminal =
        |leader| Process::identified(leader).is_some_and(|leader| leader.has_terminal);
    let evidence = Evidence {
        pane: match (&run.outside, server.map(|server| server.panes.is_ok())) {
            (Some(Outside::Terminal(terminal)), _) if has_terminal(&terminal.leader) => {
                PaneFate::Lives
            }
            (Some(Outside::Terminal(_)), _) => PaneFate::TerminalClosed,
            (Some(_), _) => PaneFate::Gone,
            _ if Process::identified(&run.server).is_none() => PaneFate::ServerGone,
            (_, None | Some(false)) => PaneFate::Unknown,
            _ if pane.is_some() => PaneFate::Lives,
            _ if session.launch.from_shell || run.dead_pane >= least_to_tell(session, run) => {
                PaneFate::Closed
            }
            _ => PaneFate::Gone,
        },
        trace,
        after_keys,
        exit_0_means_quit: description.exit_0_means_quit && is_agents_own,
        exits_unasked: agent.is_some_and(|agent| agent.exits_unasked(session)),
        ..Evidence::default()
    };
    DeadAgent { ending: Ending { found: clock.clone(), status, evidence }, report }
}

/// What a pane has to do for its disappearance to show that a person closed it, or quit the agent.
pub fn least_to_tell(session: &Session, run: &Run) -> DeadPane {
    let agent = agents::named(&session.agent);
    let exit_0_means_quit = agent.is_ok_and(|agent| agent.description().exit_0_means_quit);
    if exit_0_means_quit && run.is_pane_command && !session.is_agent_server() {
        DeadPane::StaysIfFailed
    } else {
        DeadPane::Stays
    }
}
