//! How a session ended decides whether it comes back, and what its owner is told.

mod crashes;
mod erasing;
mod meant;
mod requests;
mod unexplained;

use okaeri_lab::scenes::{column, type_into_shell};
use okaeri_lab::{Job, Pane, Sandbox};

use crate::commands::scenes::{messages, with_inbox};

const OLD_KERNEL: &[(&str, &str)] = &[("OKAERI_OLD_KERNEL", "1")];

/// A watched sandbox with a channel for notifications.
struct Scene {
    sandbox: Sandbox,
    watcher: Job,
    /// Whether agents are typed into a shell, or are their panes' commands.
    in_shell: bool,
}

impl Scene {
    fn new() -> Self {
        Self::with(false, &[])
    }

    fn with(in_shell: bool, variables: &[(&str, &str)]) -> Self {
        let sandbox = with_inbox();
        Self { watcher: sandbox.watch_with(variables), sandbox, in_shell }
    }

    /// Starts a session with the turn `apple`, and waits until the watcher has it.
    fn open(&self, name: &str) -> Pane<'_> {
        let pane = match self.in_shell {
            true => type_into_shell(&self.sandbox, name, "claude"),
            false => self.sandbox.start(name),
        };
        pane.ask("apple");
        self.sandbox.wait_for_record(name, |record| record["launch"]["examined"] == true);
        pane
    }

    #[track_caller]
    fn wait_for_stored(&self, name: &str, state: &str) {
        self.sandbox.wait_for_record(name, |record| record["state"] == state);
    }

    /// Waits until another process than `pid` is the session's, and returns its pane.
    #[track_caller]
    fn wait_for_return(&self, name: &str, pid: u32) -> Pane<'_> {
        self.sandbox.wait_for_record(name, |record| {
            record["state"] == "running" && record["run"]["process"]["pid"] != pid
        });
        self.sandbox.pane_of(&self.sandbox.status().row(name))
    }

    /// A notification needs a notice, so with none there will be no message either.
    #[track_caller]
    fn assert_no_alarm(&self) {
        let noticed = |record: &okaeri_lab::Value| record["notices"].is_array();
        assert!(!self.sandbox.stored().iter().any(noticed));
        messages::<0>(&self.sandbox);
    }
}

#[track_caller]
fn assert_next_boot_restores(sandbox: &Sandbox, names: &[&str]) {
    sandbox.power_cycle();
    assert_eq!(column(&sandbox.restore().success(), "name"), names);
    assert_eq!(sandbox.tmux().sessions(), names);
}

/// Runs each test for an agent in a shell and one that is its pane's command, and with and without
/// the interface by which Linux 6.15 tells how another's child has ended.
macro_rules! in_every_setting {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use crate::endings::{OLD_KERNEL, Scene};

            #[test]
            fn as_command() {
                super::$test(&Scene::with(false, &[]));
            }

            #[test]
            fn in_shell() {
                super::$test(&Scene::with(true, &[]));
            }

            #[test]
            fn as_command_on_an_old_kernel() {
                super::$test(&Scene::with(false, OLD_KERNEL));
            }

            #[test]
            fn in_shell_on_an_old_kernel() {
                super::$test(&Scene::with(true, OLD_KERNEL));
            }
        }
    )*};
}
use in_every_setting;
