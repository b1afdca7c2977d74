//! Carries out the plan for one session: which launches to try, and in what order.

use std::time::Duration;

use anyhow::Result;

use super::job::{Job, refuse};
use super::readiness::Readiness;
use super::resume_line::fork_line;
use super::{dumps, unfinished};
use crate::agents::{OpenMode, ServerExit, screen_text};
use crate::host::{service, wait};
use crate::model::plan::{History, Plan};
use crate::model::{
    Arrival, Conversation, ConversationState, LaunchResult, Notice, Outcome, Problem, ProblemKind,
    Request, WaitStatus, shell,
};
use crate::{copies, tmux};

impl Job<'_> {
    pub fn run(mut self, plan: Plan) -> LaunchResult {
        self.notes.append(&mut self.command.notes);
        self.session.differences.clear();
        if self.session.arrival == Some(Arrival::Unrecorded) {
            self.notes.push(Arrival::FLAGS_UNKNOWN.into());
        }
        let cut_off_mid_turn = self.session.mid_turn;
        let mut result = self.follow(plan).unwrap_or_else(|error| {
            self.close_pane();
            let kind =
                if error.is::<tmux::Error>() { ProblemKind::Tmux } else { ProblemKind::Launch };
            refuse(self.session.clone(), Problem::new(kind, format!("{error:#}"), ""))
        });
        if result.session.is_live() {
            let draft_not_typed = self.put_draft_back(&result);
            self.lost.extend(draft_not_typed);
            // Without its conversation, a session could make nothing of what that had lost.
            self.lost.retain(|lost| result.outcome != Outcome::Fresh || !lost.is_unfinished_work());
            result.lost = self.lost;
        }
        result.notes.append(&mut self.notes);
        LaunchResult { cut_off_mid_turn, ..result }
    }

    /// Types a draft back, unsent, after an end that okaeri made. Returns a notice if it does not.
    fn put_draft_back(&mut self, result: &LaunchResult) -> Option<Notice> {
        let (draft, tmux) = (self.session.draft.as_ref()?, &self.panes.tmux);
        let was_asked_for = self.session.ending().is_some_and(|ending| ending.evidence.requested);
        // An agent that okaeri has ended had its screen read just before.
        if !was_asked_for && self.command.agent.has_sent(&self.session, &draft.text) {
            return None;
        }
        let pane = &result.session.live_run()?.pane;
        let is_shown =
            || tmux.screen(pane).is_ok_and(|screen| screen_text::shows_paste(&screen, &draft.text));
        if was_asked_for
            && draft.is_whole
            && !result.outcome.is_failure()
            && tmux.paste(pane, &draft.text).is_ok()
            && wait::until(Duration::from_secs(5), is_shown)
        {
            self.notes.push("its half-typed prompt is typed back".into());
            return None;
        }
        let notice =
            Notice::new(ProblemKind::Draft, "it lost a half-typed prompt", Notice::DISMISS);
        Some(Notice { detail: draft.text.clone(), ..notice })
    }

    fn follow(&mut self, plan: Plan) -> Result<LaunchResult> {
        if let Some(args) = self.options.first_arguments.clone() {
            let readiness = self.attempt(args, None)?;
            return Ok(self.finish(readiness, Outcome::New, None));
        }
        if let Some(before) = self.session.conversation.served().map(<[_]>::to_vec) {
            return self.serve(&before);
        }
        let conversation = match &plan {
            Plan::Resume { conversation, .. } => Some(conversation.clone()),
            // An agent that fails on a missing conversation may still find one that okaeri cannot.
            Plan::StartWithout(_) if self.command.agent.description().exits_if_missing => {
                self.session.conversation.get().cloned()
            }
            _ => None,
        };

        let expected =
            conversation.clone().map_or(ConversationState::NoneYet, ConversationState::Known);
        if let Some(readiness) = self.wait_for_unfinished_launch(expected) {
            return Ok(match &conversation {
                Some(conversation) => self.finish_resume(readiness, conversation),
                None => self.finish(readiness, Outcome::Running, None),
            });
        }
        match (conversation, plan) {
            (Some(conversation), _) => self.resume(&conversation),
            (None, Plan::StartWithout(problem)) => {
                let doubt = self.session.conversation.doubt();
                let candidate = doubt.and_then(|doubt| doubt.candidates.first());
                let candidate = candidate.or(self.session.conversation.id()).cloned();
                let result = self.start_fresh(Outcome::Fresh, Some(problem.what))?;
                Ok(suggest_conversation(result, candidate.as_deref()))
            }
            (None, _) => self.start_fresh(Outcome::New, None),
        }
    }

    /// Waits for a launch that an earlier restore began. Nothing if there is none, or it dies.
    fn wait_for_unfinished_launch(&mut self, expected: ConversationState) -> Option<Readiness> {
        let pane = self.panes.unfinished_launch(&self.session)?;
        self.pane = Some(pane.clone());
        Some(self.wait_for(pane, expected)).filter(|end| !matches!(end, Readiness::Dead(_)))
    }

    fn resume(&mut self, conversation: &Conversation) -> Result<LaunchResult> {
        let (context, agent) = (self.context, self.command.agent);
        let description = agent.description();
        self.notes.extend(copies::repair(context, agent, &self.session, conversation)?);
        self.lost.extend(unfinished::notices(agent, &self.session));
        if let Err(error) = dumps::load(self, &conversation.id) {
            let label = self.session.label();
            log::warn!("cannot load the imported conversation of {label}: {error:#}");
        }
        let mut is_retry = false;
        let exit = loop {
            let is_empty =
                copies::history_of(context, agent, &self.session, conversation) == History::Lost;
            let args = self.command.arguments(&self.session, OpenMode::Resume(conversation));
            let exit = match self.attempt(args, Some(conversation))? {
                Readiness::Dead(exit) => exit,
                ready @ Readiness::Ready(_) if is_empty => {
                    let reason = "its transcript holds no turns, so the conversation opened empty";
                    return Ok(self.finish(ready, Outcome::Fresh, Some(reason.into())));
                }
                readiness => return Ok(self.finish_resume(readiness, conversation)),
            };
            let said = exit.last_words.join(" ");
            let not_found = description.missing.iter().any(|text| said.contains(text));
            // Another agent's start may have deleted it since it was put back.
            let repairs = copies::repair(context, agent, &self.session, conversation)?;
            if is_retry || exit.was_killed() || (not_found && repairs.is_empty()) {
                break exit;
            }
            self.notes.extend(repairs);
            is_retry = true;
        };

        // A fresh start would end the same way, or would give up a conversation that is sound.
        let is_unrelated =
            exit.was_killed() || matches!(exit.status, Some(WaitStatus::Code(0 | 126 | 127)));
        let is_restart = self.session.wish.has_begun()
            || self.session.wish.request.as_ref().is_some_and(Request::changes_launch);
        if is_unrelated || is_restart || service::manager().is_stopping() == Some(true) {
            return Ok(self.fail("the resume", exit));
        }
        let id = &conversation.id;
        let reason = format!("the resume {exit}, so it was started without conversation {id}");
        let mut result = self.start_fresh(Outcome::Fresh, Some(reason))?;
        if result.outcome == Outcome::Fresh {
            result.last_words = exit.last_words;
        }
        Ok(suggest_conversation(result, Some(id)))
    }

    /// Starts a server that had these conversations.
    fn serve(&mut self, before: &[Conversation]) -> Result<LaunchResult> {
        let agent = self.command.agent;
        for conversation in before {
            self.notes.extend(copies::repair(self.context, agent, &self.session, conversation)?);
        }
        let readiness = match self.wait_for_unfinished_launch(ConversationState::NoneYet) {
            Some(readiness) => readiness,
            None => self.attempt(self.command.arguments(&self.session, OpenMode::Fresh), None)?,
        };
        if let Readiness::Dead(exit) = &readiness
            && agent.server_exit(&exit.last_words) == ServerExit::SessionExpired
        {
            let args = agent.new_server_arguments(&self.session.launch.args);
            self.command.launch_after.args.clone_from(&args);
            let readiness = self.attempt(args, None)?;
            let reason = "the session that it was to take up has expired, so it is a new server";
            return Ok(self.finish(readiness, Outcome::Fresh, Some(reason.into())));
        }
        Ok(judge_server(self.finish(readiness, Outcome::New, None), before))
    }

    fn start_fresh(&mut self, outcome: Outcome, reason: Option<String>) -> Result<LaunchResult> {
        let args = self.command.arguments(&self.session, OpenMode::Fresh);
        let readiness = self.attempt(args, None)?;
        if outcome == Outcome::New && !matches!(readiness, Readiness::Dead(_)) {
            // It held nothing, so its id is not worth keeping.
            self.session.conversation = ConversationState::NoneYet;
        }
        Ok(self.finish(readiness, outcome, reason))
    }

    fn finish_resume(&mut self, readiness: Readiness, conversation: &Conversation) -> LaunchResult {
        match &readiness {
            Readiness::Ready(agent) if !agent.report.conversation.is(&conversation.id) => {
                let reason = format!("it did not confirm conversation {}", conversation.id);
                let result = self.finish(readiness, Outcome::Fresh, Some(reason));
                suggest_conversation(result, Some(&conversation.id))
            }
            Readiness::Ready(agent) if agent.report.unverified => {
                let reason = "not verified: the agent does not say which conversation it has open";
                self.finish(readiness, Outcome::Resumed, Some(reason.into()))
            }
            _ => self.finish(readiness, Outcome::Resumed, None),
        }
    }
}

/// Gives the result of a server that has come up its outcome, by which of the conversations that
/// it served before are back.
fn judge_server(mut result: LaunchResult, before: &[Conversation]) -> LaunchResult {
    if result.outcome != Outcome::New || before.is_empty() {
        return result;
    }
    let mut missing: Vec<&str> = before.iter().map(|conversation| &*conversation.id).collect();
    missing.retain(|id| !result.session.conversation.serves(id));
    let Some(first) = missing.first() else {
        return LaunchResult { outcome: Outcome::Resumed, ..result };
    };
    // A fork, since the server may yet open the conversation itself.
    result.command = Some(fork_line(&result.session, first));
    result.outcome = Outcome::Fresh;
    let (count, total, ids) = (missing.len(), before.len(), missing.join(", "));
    result.because(format!("it serves again, without {count} of its {total} sessions: {ids}"))
}

fn suggest_conversation(mut result: LaunchResult, id: Option<&str>) -> LaunchResult {
    if let (Outcome::Fresh, Some(id)) = (result.outcome, id) {
        result.command =
            Some(shell::okaeri("restore", &result.session.label(), &["--conversation", id]));
    }
    result
}
