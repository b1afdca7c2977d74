//! What stands between one session and its return.

use super::Severity::{Note, Problem, Wait};
use super::{Finding, Plan, Prospect};
use crate::agents::Agent;
use crate::host;
use crate::keeper::launch::recipe::Recipe;
use crate::keeper::paste::okaeri;
use crate::keeper::{Keeper, Survey};
use crate::model::{Activity, Cause, Environment, Record, State};

impl Keeper {
    pub(super) fn prospect(
        &self,
        record: &Record,
        label: &str,
        survey: &Survey,
        env: &Environment,
    ) -> Prospect {
        let mut findings = Vec::from_iter(of_state(record, label));
        findings.extend(of_activity(survey, record, label));
        let plan = if record.state == State::Parked || record.cause == Some(Cause::Imported) {
            Plan::Stay
        } else {
            self.plan(record, label, env, &mut findings)
        };
        Prospect { record: record.clone(), label: label.into(), plan, findings, rehearsed: false }
    }

    fn plan(
        &self,
        record: &Record,
        label: &str,
        env: &Environment,
        findings: &mut Vec<Finding>,
    ) -> Plan {
        let recipe = match Recipe::new(record, env) {
            Ok(recipe) => recipe,
            Err(obstacle) => {
                let kind = match obstacle.cause {
                    Cause::NoDirectory => "directory",
                    _ => "launch",
                };
                findings.push(Problem.finding(kind, obstacle.what, obstacle.fix));
                return Plan::Fail;
            }
        };
        let agent = recipe.agent;
        let unset = record.launch.credentials.iter();
        findings.extend(unset.filter(|name| !recipe.env.contains_key(*name)).map(|name| {
            Problem.finding(
                "credential",
                format!("it has {name}, which the login shell does not set"),
                format!("export {name} in your shell's profile; okaeri stores no secrets"),
            )
        }));
        if record.state != State::Blocked {
            findings.extend(of_trust(agent, record));
        }
        let mut plan = self.plan_conversation(agent, record, label, findings);
        for file in agent.required_files(record) {
            if !file.exists() {
                let what = format!("{}, which its flags name, is missing", file.display());
                findings.push(Problem.finding("file", what, "put the file back"));
                plan = Plan::Fail;
            }
        }
        plan
    }

    fn plan_conversation(
        &self,
        agent: &dyn Agent,
        record: &Record,
        label: &str,
        findings: &mut Vec<Finding>,
    ) -> Plan {
        let (finding, plan) = match (self.conversation_to_resume(agent, record), &record.doubt) {
            (Some(conversation), _) if self.is_lost(agent, record, conversation) => {
                let what = "its transcript is gone, and there is no copy";
                let fix = if record.state.is_live() {
                    "have the agent write what it knows to a file, then start a new conversation"
                        .into()
                } else {
                    format!("put it back from a backup, or {}", okaeri("forget", label, &[]))
                };
                (Some(Problem.finding("transcript", what, fix)), Plan::Fresh)
            }
            (Some(conversation), _) => {
                let damage = self.damage(agent, record, conversation);
                let note = damage.map(|what| Note.finding("repair", what, "none is needed"));
                (note, Plan::Resume)
            }
            (None, Some(doubt)) => {
                let mut what = format!("its conversation is not known: {}", doubt.why);
                if !doubt.candidates.is_empty() {
                    what += &format!("; candidates: {}", doubt.candidates.join(", "));
                }
                (Some(Problem.finding("doubt", what, &doubt.remedy)), Plan::Fresh)
            }
            (None, None) if record.never_prompted => (None, Plan::New),
            // Its dialog has been reported.
            (None, None) if record.state == State::Blocked => (None, Plan::Fresh),
            (None, None) => {
                let fix = okaeri("restore", label, &["--conversation", "ID"]);
                let what = "its conversation has not been seen";
                (Some(Problem.finding("doubt", what, fix)), Plan::Fresh)
            }
        };
        findings.extend(finding);
        plan
    }
}

fn of_state(record: &Record, label: &str) -> Option<Finding> {
    let reason = record.reason.as_deref().unwrap_or("no reason is known");
    let command = |verb| okaeri(verb, label, &[]);
    Some(match record.state {
        State::Blocked => Problem.finding("blocked", reason, command("attach")),
        State::Failed => Problem.finding(
            "failed",
            format!("it has failed: {reason}"),
            format!("{}, or {}", command("restore"), command("stop")),
        ),
        _ if record.cause == Some(Cause::Imported) => Note.finding(
            "imported",
            "it was imported, and a boot does not start it",
            command("restore"),
        ),
        _ => return None,
    })
}

fn of_activity(survey: &Survey, record: &Record, label: &str) -> Option<Finding> {
    let wait = "okaeri check --wait";
    Some(match super::work_of(survey, record)? {
        Activity::Background => Wait.finding("background", "it is running background work", wait),
        Activity::Asking => Wait.finding(
            "mid_turn",
            "it is mid-turn, waiting for your answer",
            okaeri("attach", label, &[]),
        ),
        _ => Wait.finding("mid_turn", "it is mid-turn", wait),
    })
}

fn of_trust(agent: &dyn Agent, record: &Record) -> Option<Finding> {
    let real = |path: &std::path::Path| path.canonicalize().ok();
    let at_home = host::home().is_ok_and(|home| real(&home) == real(record.cwd.path()));
    agent.will_ask_for_trust(record).then(|| {
        if at_home {
            Problem.finding(
                "home",
                "it runs in the home directory, so it will stop at the trust dialog",
                "move the session to a directory of its own",
            )
        } else {
            let (name, cwd) = (&record.agent, &record.cwd);
            Problem.finding(
                "trust",
                "it will stop at the trust dialog",
                format!(
                    "run {name} once in {cwd}, and in any directory that its flags add, and accept"
                ),
            )
        }
    })
}
