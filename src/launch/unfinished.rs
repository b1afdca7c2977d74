//! Makes a notice of each piece of work that has ended with a session's process, or its tmux server.

use crate::agents::Agent;
use crate::model::{Activity, Meaning, Notice, PaneContent, ProblemKind, Session, Workspace};

/// For a session whose process has ended, or would be left behind.
pub fn notices(agent: &dyn Agent, session: &Session) -> Vec<Notice> {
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
    if session.mid_turn
        && !lost
            .iter()
            .any(|work| matches!(work.kind, ProblemKind::MidTurn | ProblemKind::Question))
    {
        lost.insert(
            0,
            match session.activity {
                Some(Activity::Asking) => Notice::lost_question(String::new()),
                _ => Notice::lost_turn(String::new()),
            },
        );
    }
    lost.into_iter().map(|notice| Notice { cause: cause.into(), ..notice }).collect()
}

/// For the programs of a workspace that are not started again with it.
pub fn of_panes(workspace: &Workspace) -> Vec<Notice> {
    let notice = |line: &String, is_known: bool| Notice {
        detail: line.clone(),
        ..Notice::new(
            ProblemKind::Pane,
            "it lost the program of another pane",
            if is_known { "okaeri continue --panes NAME" } else { Notice::DISMISS },
        )
    };
    let lost = workspace.panes().filter_map(|pane| match &pane.holds {
        PaneContent::Command { line, is_whole, whole, .. } => {
            Some(notice(line, *is_whole || whole.is_some()))
        }
        _ => None,
    });
    lost.collect()
}
