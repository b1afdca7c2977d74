//! A systemd unit, in the user's manager or in the system's.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, bail};
use etcetera::BaseStrategy;

use super::commands::{output, run, write_definition};
use super::manager::{Definition, Manager, Steps};
use super::systemd_unit::{self, Owner};
use crate::host::child;
use crate::model::{OsText, Problem, ProblemKind};

const USER_UNIT: &str = "okaeri.service";

pub struct Systemd;

fn uid() -> u32 {
    rustix::process::getuid().as_raw()
}

fn user_name() -> String {
    uzers::get_current_username()
        .map_or_else(|| uid().to_string(), |name| name.display().to_string())
}

/// Whom a system unit is for: under sudo, the user who ran it.
fn owner() -> Result<Owner> {
    let sudoer = env::var("SUDO_USER").ok().zip(env::var("SUDO_UID").ok()).filter(|_| uid() == 0);
    Ok(match sudoer {
        Some((name, uid)) => Owner { name, uid: uid.parse().context("SUDO_UID is not a number")? },
        None => Owner { name: user_name(), uid: uid() },
    })
}

/// The directory through which the user's manager is found. cron and `su` do not set the variable.
fn runtime_directory() -> PathBuf {
    env::var_os("XDG_RUNTIME_DIR")
        .map_or_else(|| format!("/run/user/{}", uid()).into(), PathBuf::from)
}

fn systemctl(system: bool, args: &[&str]) -> Command {
    let mut command = Command::new("systemctl");
    if !system {
        command.arg("--user").env("XDG_RUNTIME_DIR", runtime_directory());
    }
    command.args(args);
    command
}

fn system_state() -> std::io::Result<String> {
    let output =
        child::output(&mut systemctl(true, &["is-system-running"]), Duration::from_secs(3))?;
    Ok(String::from_utf8_lossy(&output.stdout).trim().into())
}

fn is_lingering(user: &str) -> bool {
    let asked = output(Command::new("loginctl").args(["show-user", user, "--property=Linger"]));
    asked.is_ok_and(|output| output.stdout.trim_ascii().ends_with(b"yes"))
}

fn enable_lingering(user: &str, steps: &mut Steps) {
    if is_lingering(user) {
        return;
    }
    match run(Command::new("loginctl").args(["--no-ask-password", "enable-linger", user])) {
        Ok(()) => steps.done.push(format!("turned lingering on for {user}, so that it starts with nobody logged in")),
        Err(_) => steps.remaining.push(format!(
            "lingering is off, so nothing starts until you log in; this needs root: sudo loginctl enable-linger {user}"
        )),
    }
}

fn user_unit_path() -> Result<PathBuf> {
    Ok(etcetera::choose_base_strategy()?.config_dir().join("systemd/user").join(USER_UNIT))
}

fn system_unit(user: &str) -> (String, PathBuf) {
    let name = format!("okaeri-{user}.service");
    (name.clone(), Path::new("/etc/systemd/system").join(name))
}

impl Manager for Systemd {
    fn is_present(&self) -> bool {
        system_state().is_ok_and(|state| !matches!(state.as_str(), "" | "offline" | "unknown"))
    }

    fn text(&self, definition: &Definition) -> Result<String> {
        Ok(systemd_unit::text(definition, definition.system.then(owner).transpose()?.as_ref()))
    }

    fn install(&self, definition: &Definition) -> Result<Steps> {
        let system = definition.system;
        if system && uid() != 0 {
            let program = definition.program.display();
            bail!("a system unit needs root: sudo {program} install --system");
        }
        let user = if system { owner()?.name } else { user_name() };
        let (name, path) =
            if system { system_unit(&user) } else { (USER_UNIT.into(), user_unit_path()?) };
        let mut steps = Steps::default();
        steps.done.push(write_definition(&path, &self.text(definition)?)?);
        // First, since it also starts the user's manager where nobody is logged in.
        enable_lingering(&user, &mut steps);
        for args in [&["daemon-reload"][..], &["enable", &name], &["restart", &name]] {
            run(&mut systemctl(system, args))?;
        }
        // A power cut right now should find it enabled.
        _ = fs::File::open(&path).map(rustix::fs::fsync);
        let links = path.with_file_name(format!("{}.wants", systemd_unit::wanted_by(system)));
        _ = fs::File::open(links).map(rustix::fs::fsync);
        steps.done.push(format!("enabled and started {name}"));
        Ok(steps)
    }

    fn uninstall(&self) -> Result<Steps> {
        let mut steps = Steps::default();
        let (system_name, system_path) = system_unit(&owner()?.name);
        for (system, name, path) in
            [(false, USER_UNIT, user_unit_path()?), (true, &system_name, system_path)]
        {
            if !path.exists() {
                continue;
            }
            if system && uid() != 0 {
                steps.remaining.push(format!("removing {name} needs root: sudo okaeri uninstall"));
                continue;
            }
            run(&mut systemctl(system, &["disable", "--now", name]))?;
            fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
            run(&mut systemctl(system, &["daemon-reload"]))?;
            steps.done.push(format!("stopped {name} and removed {}", path.display()));
        }
        Ok(steps)
    }

    fn problems(&self) -> Vec<Problem> {
        let user = user_name();
        let enabled =
            |system, name: &str| run(&mut systemctl(system, &["is-enabled", name])).is_ok();
        let mut found = Vec::new();
        if enabled(true, &system_unit(&user).0) {
            return found;
        }
        if !enabled(false, USER_UNIT) {
            let what = "the service is not enabled, so nothing will be restored at boot";
            found.push(Problem::new(ProblemKind::Service, what, "okaeri install"));
        }
        if !is_lingering(&user) {
            let what = "lingering is off, so nothing starts until you log in";
            let fix = format!("sudo loginctl enable-linger {user}");
            found.push(Problem::new(ProblemKind::Service, what, fix));
        }
        found
    }

    fn bare_path(&self) -> &'static str {
        "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
    }

    /// It is the system's manager that is asked: the user's still says `running` while logins are
    /// being killed.
    fn is_stopping(&self) -> Option<bool> {
        match system_state().as_deref() {
            Ok("stopping") => Some(true),
            Ok(
                "running" | "degraded" | "starting" | "initializing" | "maintenance" | "offline",
            ) => Some(false),
            Err(error) if error.kind() == std::io::ErrorKind::TimedOut => None,
            _ => sd_notify::booted().ok().filter(|is_systemd| !is_systemd),
        }
    }

    fn server_prefixes(&self) -> Vec<Vec<OsText>> {
        let runtime = runtime_directory();
        let in_user_manager = || {
            fs::read_to_string("/proc/self/cgroup").is_ok_and(|cgroup| cgroup.contains("/user@"))
        };
        // Without lingering a user scope ends at the last logout, which a login's own scope may not.
        if !runtime.join("systemd/private").exists()
            || !(in_user_manager() || is_lingering(&user_name()))
        {
            return Vec::new();
        }
        let mut variable = std::ffi::OsString::from("XDG_RUNTIME_DIR=");
        variable.push(runtime);
        let mut scope = vec!["/usr/bin/env".into(), OsText::new(variable), "systemd-run".into()];
        scope.extend(["--user", "--scope", "--quiet", "--collect"].map(OsText::from));
        scope.push("--description=tmux server started by okaeri".into());
        // Scopes have an OOM policy from systemd 253 on; the default would end every session at once.
        vec![[scope.clone(), vec!["--property=OOMPolicy=continue".into()]].concat(), scope]
    }

    fn signal_ready(&self) {
        _ = sd_notify::notify(&[sd_notify::NotifyState::Ready]);
    }
}
