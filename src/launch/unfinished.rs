//! Makes a notice of each piece of work that has ended with a session's process, or its tmux server.

use crate::agents::Agent;
use crate::model::{Activity, Meaning, Notice, PaneContent, ProblemKind, Session, Workspace};

/// For a session whose process has ended, or would be left behind.
pub fn notices(agent: &dyn Agent, session: &Session) -> Vec<Notice> {
    // The command that stopped or parked it has said what that ended.
    if session.ending().is_some_and(|ending| ending.evidence.set_aside) {
        return Vec::new();
    }
    let cause = match session.ending().map(|ending| (ending.meaning(), ending.evidence.requested)) {
        Some((Meaning::Meant(_), _)) => return Vec::new(),
        Some(_) if session.wish.moved.is_some() => "it was moved to another machine",
        Some((_, true)) => "it was restarted",
        Some((Meaning::WentDown, _)) => "the machine went down",
        Some((Meaning::Crash, _)) => "the agent crashed",
        Some(_) if session.outside().is_some() => "its terminal or its background job was closed",
        Some(_) => "the agent was ended",
        None => "it was moved to another machine",
    };
    let mut lost = agent.unfinished(session);
    let is_turn = |work: &Notice| matches!(work.kind, ProblemKind::MidTurn | ProblemKind::Question);
    if session.mid_turn && !lost.iter().any(is_turn) {
        let turn = match session.activity {
            Some(Activity::Asking) => Notice::lost_question(String::new()),
            _ => Notice::lost_turn(String::new()),
        };
        lost.insert(0, turn);
    }
    lost.into_iter().map(|notice| Notice { cause: cause.into(), ..notice }).collect()
}

/// For the programs of a workspace that are not started again with it.
pub fn of_panes(workspace: &Workspace) -> Vec<Notice> {
    let lost = workspace.panes().filter_map(|pane| {
        let PaneContent::Command { line, is_whole, whole, .. } = &pane.holds else { return None };
        let is_known = *is_whole || whole.is_some();
        let fix = if is_known { "okaeri continue --panes NAME" } else { Notice::DISMISS };
        let notice = Notice::new(ProblemKind::Pane, "it lost the program of another pane", fix);
        Some(Notice { detail: line.clone(), ..notice })
    });
    lost.collect()
}
