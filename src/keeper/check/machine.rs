//! What would keep every session from coming back, and the agents that are not kept at all.

use std::collections::HashSet;

use super::Severity::{Note, Problem};
use super::login::{self, Login};
use super::{Finding, Plan, Prospect};
use crate::host::{self, service};
use crate::keeper::{Keeper, Survey};
use crate::model::{Environment, LiveAgent, Record};
use crate::{agents, config};

/// Room for the records, and for what agents write as they start.
const DISK_MB: u64 = 100;

impl Keeper {
    pub(super) fn machine_findings(
        &self,
        survey: &Survey,
        sessions: &[Prospect],
        env: &Environment,
    ) -> Vec<Finding> {
        let returning: Vec<_> = (sessions.iter())
            .filter(|session| session.plan != Plan::Stay)
            .map(|session| &session.record)
            .collect();
        let mut found = self.of_service();
        let edit = || format!("edit {}", config::path().display());
        let problems = self.config.problems.iter();
        found.extend(problems.map(|problem| Problem.finding("config", problem, edit())));
        found.extend(survey.look.troubles.iter().map(|trouble| {
            let (what, fix) = trouble
                .rsplit_once("; ")
                .unwrap_or((trouble, "see that `tmux list-sessions` works"));
            Problem.finding("tmux", what, fix)
        }));
        if survey.look.troubles.is_empty() && self.tmux_program(&survey.ledger).is_err() {
            found.push(Problem.finding("tmux", "tmux is not on PATH", "install tmux 3.2 or later"));
        }
        let logins = login::all(returning.iter().copied(), env);
        found.extend(logins.iter().filter_map(|login| of_login(survey, login)));
        found.extend(self.of_disks(&returning));
        found.extend(of_memory(&returning, host::available_memory()));
        found.extend(survey.look.strays().iter().map(|stray| self.of_stray(stray)));
        let recorded: HashSet<_> =
            (survey.ledger.sessions.iter()).filter_map(Record::process).collect();
        let unrecorded = (survey.look.seen.sightings.iter())
            .filter(|sighting| !recorded.contains(&sighting.process));
        found.extend(unrecorded.filter_map(|sighting| self.of_unrecorded(survey, sighting)));
        found
    }

    fn of_service(&self) -> Vec<Finding> {
        let manager = service::manager();
        let at_boot = "start `okaeri watch` at boot: from the container's entry point, or by a crontab line `@reboot okaeri watch`";
        match (manager.is_present(), self.has_watcher()) {
            (true, _) => (manager.problems().into_iter())
                .map(|lack| Problem.finding("service", lack.what, lack.fix))
                .collect(),
            (false, true) => {
                let what = "a watcher runs, but no service manager says that it will after a boot";
                vec![Note.finding("service", what, at_boot)]
            }
            (false, false) => {
                let what = "there is no service manager and no watcher, so nothing will be restored at boot";
                vec![Problem.finding("service", what, at_boot)]
            }
        }
    }

    fn of_disks(&self, records: &[&Record]) -> Vec<Finding> {
        let homes = records
            .iter()
            .filter_map(|record| Some(agents::named(&record.agent).ok()?.home(&record.launch.env)));
        let mut disks = HashSet::new();
        let full = |path: std::path::PathBuf| {
            let disk = rustix::fs::statvfs(&path).ok()?;
            let free = disk.f_bavail.saturating_mul(disk.f_frsize) >> 20;
            (disk.f_blocks > 0 && free < DISK_MB && disks.insert(disk.f_fsid)).then(|| {
                let what = format!("the disk of {} has {free} MB free", path.display());
                Problem.finding("disk", what, format!("free at least {DISK_MB} MB"))
            })
        };
        let paths = std::iter::once(self.store.root().to_owned()).chain(homes);
        paths.filter_map(full).collect()
    }

    fn of_stray(&self, stray: &LiveAgent) -> Finding {
        let cwd = stray.report.cwd.clone().unwrap_or_default();
        let (agent, pid) = (&stray.agent, stray.process.pid);
        let what =
            format!("{agent} (process {pid}, in {cwd}) runs outside tmux, so it is not kept");
        let fix = match stray.report.conversation_id() {
            Some(id) => format!("quit it, and resume conversation {id} inside tmux"),
            None => "quit it, and resume it inside tmux".into(),
        };
        let ignored = self.config.ignore.covers("", cwd.path());
        if ignored { Note } else { Problem }.finding("stray", what, fix)
    }

    fn of_unrecorded(&self, survey: &Survey, sighting: &LiveAgent) -> Option<Finding> {
        let name = &sighting.seat.as_ref()?.name;
        let cwd = sighting.report.cwd.clone().unwrap_or_default();
        let (severity, why, fix) = if self.config.ignore.covers(name, cwd.path()) {
            (Note, "the config ignores it", "to keep it, take it out of [ignore]")
        } else if survey.ledger.forgotten.contains(&sighting.process) {
            (Note, "it was forgotten", "to keep it, quit the agent and resume it")
        } else {
            (Problem, "it is not on record yet", "let it finish starting, and check again")
        };
        Some(severity.finding("unkept", format!("{name} is not kept: {why}"), fix))
    }
}

fn of_login(survey: &Survey, login: &Login) -> Option<Finding> {
    let (name, remedy) = (login.profile.name, login.profile.login_remedy);
    match &login.is_valid {
        Some(Ok(false)) => {
            let users: Vec<_> = login.users.iter().map(|record| &*record.name).collect();
            let what = format!("{name} is not logged in (used by {})", users.join(", "));
            Some(Problem.finding("login", what, remedy))
        }
        Some(Err(error)) => {
            let what = format!("cannot tell whether {name} is logged in: {error}");
            let args = login.profile.login_check?.join(" ");
            Some(Problem.finding("login", what, format!("try {name} {args}")))
        }
        // The login may have been renewed since that turn, which only the next one will show.
        _ => {
            let was_refused = |record: &&&Record| {
                survey.look.sighting(record).is_some_and(|seen| seen.report.logged_out)
            };
            let refused = login.users.iter().find(was_refused)?;
            let what = format!("the last turn of {} failed for want of a login", refused.name);
            Some(Note.finding("login", what, remedy))
        }
    }
}

/// Those that run now have the memory that they will need.
fn of_memory(records: &[&Record], available: Option<u64>) -> Option<Finding> {
    let stopped = records.iter().filter(|record| !record.state.is_live());
    let needed: u64 = stopped
        .filter_map(|record| Some(agents::named(&record.agent).ok()?.profile().memory_mb))
        .sum();
    let available = available? >> 20;
    (needed > available).then(|| {
        let what = format!(
            "the sessions that are not running need about {needed} MB of memory, and {available} MB is free"
        );
        Problem.finding("memory", what, "put some aside with `okaeri park NAME`")
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::State;

    #[test]
    fn only_sessions_that_are_not_running_need_more_memory() {
        let [running, waiting] = [State::Running, State::Waiting].map(|state| Record {
            agent: "claude".into(),
            state,
            ..Record::default()
        });
        let free = Some(300 << 20);
        assert!(of_memory(&[&running, &running, &waiting], free).is_none());
        assert!(of_memory(&[&waiting, &waiting], free).is_some());
        assert!(of_memory(&[&waiting, &waiting], None).is_none());
    }
}
