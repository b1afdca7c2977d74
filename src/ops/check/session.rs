//! Finds what stands between one session and its return, and what a reboot would take from it.

use super::report::Severity::{Note, Problem, Wait};
use super::report::{Finding, Outlook, SessionCheck};
use crate::agents::Agent;
use crate::context::Context;
use crate::environment::Shells;
use crate::model::plan::Plan;
use crate::model::{Activity, Arrival, ProblemKind, Session, State, Want, shell};
use crate::ops::pending::{self, Loss};
use crate::scan::Scan;
use crate::{copies, host, launch};

pub fn check(
    context: &Context,
    session: &Session,
    label: &str,
    scan: &Scan,
    shells: &Shells,
) -> SessionCheck {
    let mut findings = Vec::from_iter(check_status(session, label));
    findings.extend(check_activity(scan, session, label));
    let stays = session.wish.want != Want::Up || session.arrival == Some(Arrival::Imported);
    let (mut outlook, at_launch) =
        if stays { (Outlook::Stay, Vec::new()) } else { check_launch(context, session, shells) };
    findings.extend(at_launch);
    if context.config.parks(session) && matches!(outlook, Outlook::Resume | Outlook::New) {
        // A person is there when it is woken.
        findings
            .retain(|found| !matches!(found.problem.kind, ProblemKind::Trust | ProblemKind::Home));
        outlook = Outlook::Park;
    }
    if let Some(mode) = launch::mode_for_unknown(session).filter(|_| session.is_live()) {
        let what = format!("its mode cannot be read outside tmux, so it may come back in {mode}");
        let fix = shell::okaeri("adopt", label, &[]);
        findings.push(Note.finding(ProblemKind::Difference, what, fix));
    }
    check_losses(scan, session, label, &mut findings);
    for notice in session.notices.iter().filter(|notice| notice.kind == ProblemKind::Drift) {
        findings.push(Problem.finding(notice.kind, notice.text(), notice.remedy(label)));
    }
    findings.extend(copies::copy_problem(context, session).map(Finding::from));
    let session = session.clone();
    SessionCheck { session, label: label.into(), outlook, findings, rehearsed: false }
}

/// What would end with its agent, though its conversation comes back.
fn check_losses(scan: &Scan, session: &Session, label: &str, findings: &mut Vec<Finding>) {
    let attach = shell::okaeri("attach", label, &[]);
    let mut jobs = Vec::new();
    for loss in pending::losses(session, scan) {
        let (kind, fix) = match loss {
            Loss::Draft => (ProblemKind::Draft, format!("send it or copy it: {attach}")),
            Loss::Rewind => (ProblemKind::Draft, format!("send it a prompt: {attach}")),
            Loss::ScheduledTask(_) => {
                (ProblemKind::Schedule, "none is needed, unless it is due during the reboot".into())
            }
            Loss::LimitWait(_) => {
                (ProblemKind::Limit, "prompt it again when the limit has ended".into())
            }
            Loss::BackgroundJob(_) => {
                jobs.push(loss);
                continue;
            }
            Loss::Turn | Loss::HiddenPrompt | Loss::UnreadDraft => continue,
        };
        findings.push(Note.finding(kind, format!("it has {loss}"), fix));
    }
    if !jobs.is_empty() {
        let (kind, what) = (ProblemKind::Background, format!("it has {}", pending::list(&jobs)));
        match findings.iter_mut().find(|finding| finding.problem.kind == kind) {
            Some(finding) => finding.problem.what = what,
            // It is mid-turn as well, or it is the one that runs this check.
            None => findings.push(Note.finding(kind, what, "let it finish, or stop it")),
        }
    }
}

/// The work that a reboot would cut short. The caller's turn cannot end before this command has.
pub fn work_in_progress(scan: &Scan, session: &Session) -> Option<Activity> {
    scan.activity(session).filter(|activity| activity.is_working() && !scan.is_caller(session))
}

fn check_launch(context: &Context, session: &Session, shells: &Shells) -> (Outlook, Vec<Finding>) {
    let mut findings = Vec::new();
    let prepared = launch::foresee(context, session, shells);
    let is_blocked = session.state() == State::Blocked;
    if let Some(command) = &prepared.command {
        let named = command.differences.iter().filter(|difference| !difference.is_unsafe);
        findings
            .extend(named.map(|named| Finding { severity: Note, problem: named.problem.clone() }));
        if !is_blocked && command.agent.will_ask_for_trust(session) {
            findings.push(untrusted(command.agent, session));
        }
    }
    let (outlook, finding) = match prepared.plan {
        Plan::Skip(_) => (Outlook::Stay, None),
        Plan::StartNew if session.is_agent_server() => {
            (Outlook::Resume, Some(about_server(session)))
        }
        Plan::StartNew => (Outlook::New, None),
        Plan::Resume { repair, .. } => {
            let note = repair.map(|what| Note.finding(ProblemKind::Repair, what, "none is needed"));
            (Outlook::Resume, note)
        }
        // Its dialog has been reported, and is why its conversation has not been seen.
        Plan::StartWithout(_) if is_blocked && session.conversation == Default::default() => {
            (Outlook::Fresh, None)
        }
        Plan::StartWithout(problem) => (Outlook::Fresh, Some(problem.into())),
        Plan::Refuse(problem) => (Outlook::Fail, Some(problem.into())),
    };
    findings.extend(finding);
    (outlook, findings)
}

fn check_status(session: &Session, label: &str) -> Option<Finding> {
    let command = |verb| shell::okaeri(verb, label, &[]);
    let reason = session.reason()?;
    Some(match session.state() {
        State::Blocked => {
            Problem.finding(ProblemKind::Blocked, reason, how_to_answer(session, label))
        }
        State::Failed => {
            let fix = format!("{}, or {}", command("restore"), command("stop"));
            Problem.finding(ProblemKind::Failed, format!("it has failed: {reason}"), fix)
        }
        State::Waiting if session.arrival == Some(Arrival::Imported) => {
            Note.finding(ProblemKind::Imported, reason, command("restore"))
        }
        _ => return None,
    })
}

fn how_to_answer(session: &Session, label: &str) -> String {
    match session.outside().filter(|_| session.is_live()) {
        Some(outside) => format!("answer it where it runs, {}", outside.words()),
        None => shell::okaeri("attach", label, &[]),
    }
}

fn check_activity(scan: &Scan, session: &Session, label: &str) -> Option<Finding> {
    let wait = "okaeri check --wait";
    Some(match work_in_progress(scan, session)? {
        Activity::Background => {
            Wait.finding(ProblemKind::Background, "it is running background work", wait)
        }
        Activity::Asking => {
            let what = "it is mid-turn, waiting for your answer";
            Wait.finding(ProblemKind::MidTurn, what, how_to_answer(session, label))
        }
        _ => Wait.finding(ProblemKind::MidTurn, "it is mid-turn", wait),
    })
}

/// What a server's own way of bringing back its sessions can lose.
fn about_server(session: &Session) -> Finding {
    let what = if session.launch.args.iter().any(|word| word == "--no-create-session-in-dir") {
        "it is a server, and with --no-create-session-in-dir it archives its sessions when it stops"
    } else {
        "it is a server, whose sessions all come back only after a clean stop, and within about four hours"
    };
    Note.finding(ProblemKind::Transcript, what, "none is needed: the vault has their transcripts")
}

fn untrusted(agent: &dyn Agent, session: &Session) -> Finding {
    let real = |path: &std::path::Path| path.canonicalize().ok();
    if host::home().is_ok_and(|home| real(&home) == real(session.cwd.path())) {
        let what = "it runs in the home directory, so it will stop at the trust dialog";
        let fix = "move the session to a directory of its own";
        return Problem.finding(ProblemKind::Home, what, fix);
    }
    let (name, cwd) = (&agent.description().name, &session.cwd);
    let fix =
        format!("run {name} once in {cwd}, and in any directory that its flags add, and accept");
    Problem.finding(ProblemKind::Trust, "it will stop at the trust dialog", fix)
}
