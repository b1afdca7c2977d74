//! Resume, start without the conversation, or refuse: the one decision behind restore, its dry run,
//! check, park, restart and the watcher.

use std::path::PathBuf;

use itertools::Itertools;

use super::conversation::{Conversation, ConversationState};
use super::difference::Difference;
use super::problem::{Problem, ProblemKind};
use super::session::Session;
use super::shell;

/// What has to be looked up before a session can be launched.
#[derive(Clone, Debug, Default)]
pub struct LaunchFacts {
    /// Where its conversation is open already, in words.
    pub open_in: Option<String>,
    /// Why it has no command that can be run.
    pub obstacle: Option<Problem>,
    /// The files that its flags name and that do not exist.
    pub missing_files: Vec<PathBuf>,
    pub history: History,
    /// How it would differ from what it was.
    pub differences: Vec<Difference>,
    /// The user wants it launched whatever differs.
    pub anyway: bool,
}

/// What the agent's files and the vault hold of a session's conversation.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum History {
    /// There has never been a turn.
    Empty,
    #[default]
    Whole,
    /// The vault has turns that the transcript has lost. Says how it lost them.
    Repairable(String),
    /// There were turns, and neither has one.
    Lost,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Plan {
    /// Launch nothing: its conversation is open at the place described.
    Skip(String),
    Refuse(Problem),
    Resume {
        conversation: Conversation,
        repair: Option<String>,
    },
    /// Start it: it has had no prompt, so nothing is lost.
    StartNew,
    /// Start it, though its conversation cannot come back.
    StartWithout(Problem),
}

/// Decides what launching a session means, whether it is running now or not.
pub fn plan(session: &Session, facts: &LaunchFacts) -> Plan {
    if let Some(place) = &facts.open_in {
        return Plan::Skip(place.clone());
    }
    if let Some(obstacle) = &facts.obstacle {
        return Plan::Refuse(obstacle.clone());
    }
    if let Some(file) = facts.missing_files.first() {
        let what = format!("{}, which its flags name, is missing", file.display());
        return Plan::Refuse(Problem::new(ProblemKind::File, what, "put the file back"));
    }
    if !facts.anyway
        && let Some(problem) = refusal(session, &facts.differences)
    {
        return Plan::Refuse(problem);
    }
    let conversation = match (&session.conversation, &facts.history) {
        (ConversationState::Ambiguous(doubt), _) => {
            let mut what = format!("its conversation is not known: {}", doubt.why);
            if !doubt.candidates.is_empty() {
                what += &format!("; candidates: {}", doubt.candidates.iter().join(", "));
            }
            return Plan::StartWithout(Problem::new(ProblemKind::Doubt, what, &doubt.remedy));
        }
        (ConversationState::NoneYet | ConversationState::Unprompted(_), History::Empty)
        | (ConversationState::Serving { .. }, _) => return Plan::StartNew,
        (ConversationState::NoneYet | ConversationState::Unseen, _) => {
            let fix = shell::okaeri("restore", &session.full_name(), &["--conversation", "ID"]);
            let what = "its conversation was never seen";
            return Plan::StartWithout(Problem::new(ProblemKind::Doubt, what, fix));
        }
        (ConversationState::Unprompted(known) | ConversationState::Known(known), _) => {
            known.clone()
        }
    };
    match &facts.history {
        History::Whole => Plan::Resume { conversation, repair: None },
        History::Repairable(how) => Plan::Resume { conversation, repair: Some(how.clone()) },
        History::Empty | History::Lost => Plan::StartWithout(lost_transcript(session)),
    }
}

/// The unsafe ones among a session's differences, as one problem.
pub fn refusal(session: &Session, differences: &[Difference]) -> Option<Problem> {
    let stopping = differences.iter().filter(|difference| difference.is_unsafe);
    let problems: Vec<_> = stopping.map(|difference| &difference.problem).collect();
    let what = problems.iter().map(|problem| &problem.what).join("; ");
    let mut fixes: Vec<_> = problems.iter().map(|problem| problem.fix.clone()).collect();
    if !session.is_live() {
        let command = shell::okaeri("restore", &session.label(), &["--anyway"]);
        fixes.push(format!("to start it all the same: {command}"));
    }
    fixes.retain(|fix| !fix.is_empty());
    Some(Problem::new(problems.first()?.kind, what, fixes.join("; ")))
}

fn lost_transcript(session: &Session) -> Problem {
    let fix = if session.is_live() {
        "have the agent write what it knows to a file, then start a new conversation".into()
    } else {
        let forget = shell::okaeri("forget", &session.full_name(), &[]);
        format!("put it back from a backup, or {forget}")
    };
    Problem::new(ProblemKind::Transcript, "its transcript is gone, and there is no copy", fix)
}

impl Plan {
    /// Why the session would not come back with all that it has now.
    pub fn risk(&self) -> Option<&Problem> {
        match self {
            Self::Refuse(problem) | Self::StartWithout(problem) => Some(problem),
            Self::Skip(_) | Self::Resume { .. } | Self::StartNew => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::samples::session;

    fn summary(conversation: ConversationState, facts: LaunchFacts) -> String {
        let mut session = session("app");
        session.conversation = conversation;
        match plan(&session, &facts) {
            Plan::Skip(place) => format!("skip: {place}"),
            Plan::Refuse(problem) => format!("refuse: {:?}", problem.kind),
            Plan::Resume { conversation, repair } => {
                format!("resume {} {repair:?}", conversation.id)
            }
            Plan::StartNew => "new".into(),
            Plan::StartWithout(problem) => format!("without: {:?}", problem.kind),
        }
    }

    #[test]
    fn the_conversation_and_its_history_decide_how_it_starts() {
        use ConversationState::{Known, NoneYet, Unprompted, Unseen};
        let one = || Conversation::new("one");
        let ambiguous = || ConversationState::ambiguous("", "", vec!["one".into()]);
        let cut = || History::Repairable("cut".into());
        for (conversation, history, expected) in [
            (Known(one()), History::Whole, "resume one None"),
            (Known(one()), cut(), "resume one Some(\"cut\")"),
            (Known(one()), History::Lost, "without: Transcript"),
            (Known(one()), History::Empty, "without: Transcript"),
            (Unprompted(one()), History::Empty, "new"),
            // It was prompted after the last scan.
            (Unprompted(one()), History::Whole, "resume one None"),
            (Unprompted(one()), cut(), "resume one Some(\"cut\")"),
            (Unprompted(one()), History::Lost, "without: Transcript"),
            (NoneYet, History::Empty, "new"),
            (NoneYet, History::Lost, "without: Doubt"),
            (Unseen, History::Empty, "without: Doubt"),
            (ambiguous(), History::Empty, "without: Doubt"),
            (ambiguous(), History::Whole, "without: Doubt"),
        ] {
            let case = format!("{conversation:?} {history:?}");
            let facts = LaunchFacts { history, ..LaunchFacts::default() };
            assert_eq!(summary(conversation, facts), expected, "{case}");
        }
    }

    #[test]
    fn only_an_unsafe_difference_stops_a_launch_and_the_user_can_override_it() {
        let named = Difference::named("", "");
        let stopping = Difference::stopping(ProblemKind::Credential, "", "");
        for (differences, anyway, expected) in [
            (vec![named.clone()], false, "resume one None"),
            (vec![named, stopping.clone()], false, "refuse: Credential"),
            (vec![stopping], true, "resume one None"),
        ] {
            let facts = LaunchFacts { differences, anyway, ..LaunchFacts::default() };
            let conversation = ConversationState::Known(Conversation::new("one"));
            assert_eq!(summary(conversation, facts), expected);
        }
    }

    #[test]
    fn an_open_conversation_outranks_an_obstacle_which_outranks_a_lost_one() {
        let mut facts = LaunchFacts {
            open_in: Some("process 7".into()),
            obstacle: Some(Problem::new(ProblemKind::Directory, "", "")),
            missing_files: vec!["/settings.json".into()],
            history: History::Lost,
            ..LaunchFacts::default()
        };
        let now = |facts: &LaunchFacts| summary(session("app").conversation, facts.clone());
        assert_eq!(now(&facts), "skip: process 7");
        facts.open_in = None;
        assert_eq!(now(&facts), "refuse: Directory");
        facts.obstacle = None;
        assert_eq!(now(&facts), "refuse: File");
    }
}
