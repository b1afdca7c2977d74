//! A LaunchAgent. A LaunchDaemon would start earlier, but cannot reach the login keychain.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::commands::{output, run, write_definition};
use super::manager::{Definition, Manager, Steps};
use crate::host::environment::home;
use crate::host::wait;
use crate::model::{Problem, ProblemKind};

const LABEL: &str = "dev.okaeri.watch";
const AUTOMATIC_LOGIN: &str =
    "System Settings > Users & Groups > Automatically log in as (FileVault must be off)";
/// launchd kills a job that has not stopped after 20 seconds.
const UNLOAD_LIMIT: Duration = Duration::from_secs(25);

pub struct Launchd;

fn plist_path() -> Result<PathBuf> {
    Ok(home()?.join(format!("Library/LaunchAgents/{LABEL}.plist")))
}

fn domain() -> String {
    format!("gui/{}", rustix::process::getuid().as_raw())
}

fn launchctl(verb: &str) -> Result<()> {
    run(Command::new("launchctl").args([verb, &format!("{}/{LABEL}", domain())]))
}

/// Unloads the job if it is loaded, and loads it. `bootout` returns before the job has gone, and
/// until it has, `bootstrap` fails with error 5.
fn reload(
    launchctl: impl Fn(&str) -> Result<()>,
    bootstrap: impl Fn() -> Result<()>,
) -> Result<()> {
    // These fail when it is not loaded yet, or nobody is logged in at the screen.
    _ = launchctl("bootout");
    wait::until(UNLOAD_LIMIT, || launchctl("print").is_err());
    _ = launchctl("enable");
    bootstrap()
}

fn logs_in_automatically() -> bool {
    let settings = "/Library/Preferences/com.apple.loginwindow";
    let asked = output(Command::new("defaults").args(["read", settings, "autoLoginUser"]));
    let user = uzers::get_current_username();
    asked.is_ok_and(|output| user.is_some_and(|user| output.stdout.trim_ascii() == user.as_bytes()))
}

fn string(text: &str) -> String {
    let escaped =
        text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('\r', "&#13;");
    format!("<string>{escaped}</string>")
}

impl Manager for Launchd {
    fn is_present(&self) -> bool {
        true
    }

    fn text(&self, definition: &Definition) -> Result<String> {
        if definition.system {
            bail!(
                "there is no --system on macOS, since a LaunchDaemon cannot reach the login keychain; leave it out"
            );
        }
        let program = string(&definition.program.to_string_lossy());
        let log = string(&home()?.join("Library/Logs/okaeri.log").to_string_lossy());
        let mut variables = String::new();
        for (name, value) in &definition.env {
            variables += &format!("    <key>{name}</key>{}\n", string(&value.to_string_lossy()));
        }
        // AbandonProcessGroup leaves tmux alone when the watcher stops; Interactive keeps the
        // agents from being throttled as background work.
        Ok(format!(
            r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>{LABEL}</string>
  <key>ProgramArguments</key><array>{program}<string>watch</string></array>
  <key>EnvironmentVariables</key>
  <dict>
{variables}  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><true/>
  <key>AbandonProcessGroup</key><true/>
  <key>ProcessType</key><string>Interactive</string>
  <key>StandardOutPath</key>{log}
  <key>StandardErrorPath</key>{log}
</dict>
</plist>
"#
        ))
    }

    fn install(&self, definition: &Definition) -> Result<Steps> {
        let path = plist_path()?;
        let mut steps = Steps::default();
        steps.done.push(write_definition(&path, &self.text(definition)?)?);
        let bootstrap = || run(Command::new("launchctl").args(["bootstrap", &domain()]).arg(&path));
        match reload(launchctl, bootstrap) {
            Ok(()) => steps.done.push(format!("loaded {LABEL}")),
            Err(error) => steps
                .remaining
                .push(format!("it will start at the next login at the screen ({error:#})")),
        }
        if !logs_in_automatically() {
            steps.remaining.push(format!(
                "nothing starts until you log in; to change that: {AUTOMATIC_LOGIN}"
            ));
        }
        Ok(steps)
    }

    fn uninstall(&self) -> Result<Steps> {
        let path = plist_path()?;
        let mut steps = Steps::default();
        if path.exists() {
            _ = launchctl("bootout");
            fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
            steps.done.push(format!("stopped {LABEL} and removed {}", path.display()));
        }
        Ok(steps)
    }

    fn problems(&self) -> Vec<Problem> {
        let mut found = Vec::new();
        if !plist_path().is_ok_and(|path| path.exists()) {
            let what = "the LaunchAgent is not installed, so nothing will be restored at login";
            found.push(Problem::new(ProblemKind::Service, what, "okaeri install"));
        }
        if !logs_in_automatically() {
            let what = "automatic login is off, so nothing starts until you log in";
            found.push(Problem::new(ProblemKind::Service, what, AUTOMATIC_LOGIN));
        }
        found
    }

    fn bare_path(&self) -> &'static str {
        "/usr/bin:/bin:/usr/sbin:/sbin"
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use anyhow::ensure;

    use super::*;

    #[test]
    fn a_job_is_loaded_again_only_once_the_old_one_has_gone() {
        let prints_left = Cell::new(3);
        let launchctl = |verb: &str| {
            if verb == "print" {
                ensure!(prints_left.get() > 0, "Could not find service");
                prints_left.set(prints_left.get() - 1);
            }
            Ok(())
        };
        let bootstrap = || {
            ensure!(prints_left.get() == 0, "Bootstrap failed: 5: Input/output error");
            Ok(())
        };
        reload(launchctl, bootstrap).unwrap();
    }

    #[test]
    fn the_plist_parses_and_holds_awkward_text_unchanged() {
        let awkward = "/Users/a b/100% <日本> & \"x\"\t\r\n";
        let env = [("PATH".to_owned(), awkward.into())].into();
        let definition = Definition { program: awkward.into(), env, ..Definition::default() };
        let text = Launchd.text(&definition).unwrap();
        let job: plist::Dictionary = plist::from_bytes(text.as_bytes()).unwrap();
        let arguments = plist::Value::Array(vec![awkward.into(), "watch".into()]);
        assert_eq!(job["ProgramArguments"], arguments);
        assert_eq!(job["EnvironmentVariables"].as_dictionary().unwrap()["PATH"], awkward.into());
        for key in ["RunAtLoad", "KeepAlive", "AbandonProcessGroup"] {
            assert_eq!(job[key], true.into());
        }
        assert!(plist_path().unwrap().parent().unwrap().ends_with("Library/LaunchAgents"));
    }
}
