//! Finds what would keep every session from coming back.

use std::collections::HashSet;
use std::net::TcpListener;
use std::time::Duration;

use super::login;
use super::report::Severity::{Note, Problem};
use super::report::{CheckReport, Finding, Outlook};
use crate::context::{Context, tmux_program};
use crate::host::{self, service, wait};
use crate::model::{ProblemKind, Session};
use crate::store::web_address;
use crate::{agents, config, model};

/// Room for the records, and for what agents write as they start.
const DISK_MB: u64 = 100;

pub fn check(context: &Context, report: &CheckReport) -> Vec<Finding> {
    let CheckReport { snapshot, sessions, shells, .. } = report;
    let returning = sessions.iter().filter(|checked| checked.outlook != Outlook::Stay);
    let returning: Vec<_> = returning.map(|checked| &checked.session).collect();
    let mut found = check_service(context);
    let edit = || format!("edit {}", config::path().display());
    let problems = context.config.problems.iter();
    found.extend(problems.map(|problem| Problem.finding(ProblemKind::Config, problem, edit())));
    for problem in agents::problems() {
        found.push(Problem.finding(ProblemKind::Description, problem, "correct the file"));
    }
    found.extend(snapshot.scan.problems.iter().cloned().map(Finding::from));
    if snapshot.scan.problems.is_empty() {
        found.extend(tmux_program(&snapshot.records).err().map(Finding::from));
    }
    found.extend(login::check(&returning, &snapshot.scan, shells));
    found.extend(page_problem(context).map(Finding::from));
    found.extend(check_disks(context, &returning));
    found.extend(check_memory(&returning, host::available_memory()));
    found
}

/// Why the service cannot serve the page that the config asks for.
pub fn page_problem(context: &Context) -> Option<model::Problem> {
    let address = context.config.web.listen?.0;
    let is_served = || web_address::of_running_server(&context.store).is_some();
    let error = (!is_served()).then(|| TcpListener::bind(address))?.err()?;
    // A server notes its address a moment after it has taken that.
    if wait::until(Duration::from_secs(1), is_served) {
        return None;
    }
    let what = format!("the page cannot be served on {address}: {error}");
    let fix = format!("set `web.listen` in {} to a free address", config::path().display());
    Some(model::Problem::new(ProblemKind::Config, what, fix))
}

fn check_service(context: &Context) -> Vec<Finding> {
    let manager = service::manager();
    let at_boot = "start `okaeri watch` at boot: from the container's entry point, or by a crontab line `@reboot okaeri watch`; then add `watch.starts_at_boot = true` to the config";
    match (manager.is_present(), context.has_watcher()) {
        (true, _) => (manager.problems().into_iter())
            .map(|problem| Problem.finding(ProblemKind::Service, problem.what, problem.fix))
            .collect(),
        (false, true) if context.config.watch.starts_at_boot => Vec::new(),
        (false, true) => {
            let what = "a watcher runs, but no service manager says that it will after a boot";
            vec![Note.finding(ProblemKind::Service, what, at_boot)]
        }
        (false, false) => {
            let what =
                "there is no service manager and no watcher, so nothing will be restored at boot";
            vec![Problem.finding(ProblemKind::Service, what, at_boot)]
        }
    }
}

fn check_disks(context: &Context, sessions: &[&Session]) -> Vec<Finding> {
    let home = |session: &&Session| Some(agents::named(&session.agent).ok()?.home_of(session));
    let mut disks = HashSet::new();
    let full = |path: std::path::PathBuf| {
        let disk = rustix::fs::statvfs(&path).ok()?;
        let free = disk.f_bavail.saturating_mul(disk.f_frsize) >> 20;
        (disk.f_blocks > 0 && free < DISK_MB && disks.insert(disk.f_fsid)).then(|| {
            let what = format!("the disk of {} has {free} MB free", path.display());
            Problem.finding(ProblemKind::Disk, what, format!("free at least {DISK_MB} MB"))
        })
    };
    let homes = sessions.iter().filter_map(home);
    std::iter::once(context.store.root().to_owned()).chain(homes).filter_map(full).collect()
}

/// Those that run now have the memory that they will need.
fn check_memory(sessions: &[&Session], available: Option<u64>) -> Option<Finding> {
    let stopped = sessions.iter().filter(|session| !session.is_live());
    let agents = stopped.filter_map(|session| agents::named(&session.agent).ok());
    let needed: u64 = agents.map(|agent| agent.description().memory_mb).sum();
    let available = available? >> 20;
    (needed > available).then(|| {
        let what = format!(
            "the sessions that are not running need about {needed} MB of memory, and {available} MB is free"
        );
        Problem.finding(ProblemKind::Memory, what, "park some with `okaeri park NAME`")
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Run, samples};

    #[test]
    fn only_sessions_that_are_not_running_need_more_memory() {
        let [mut running, waiting] = ["a", "b"].map(samples::session);
        running.run = Some(Run::default());
        let free = Some(300 << 20);
        assert!(check_memory(&[&running, &running, &waiting], free).is_none());
        assert!(check_memory(&[&waiting, &waiting], free).is_some());
        assert!(check_memory(&[&waiting, &waiting], None).is_none());
    }
}
