//! The user's hooks fire for okaeri's sessions, windows and panes too.

use okaeri_lab::Sandbox;

use crate::workspace::{picture, save_and_reboot};

#[test]
fn hooks_that_add_panes_or_windows_add_none_at_a_restore() {
    for hooks in [
        "set-hook -g after-new-session split-window",
        "set-hook -g after-new-session new-window\nset-hook -g after-new-window 'split-window -b'",
        "set-hook -g session-created split-window\nset-hook -g after-split-window split-window",
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(".tmux.conf", format!("{hooks}\n"));
        let agent = sandbox.start("app");
        agent.ask("apple");
        sandbox.tmux().new_pane(&["new-window", "-t", "app:"], sandbox.home(), &[]);
        let before = picture(&sandbox, "app");
        assert!(before.lines().count() > 2, "{before}");
        for _ in 0..2 {
            save_and_reboot(&sandbox);
            let restored = sandbox.restore().success();
            assert_eq!(picture(&sandbox, "app"), before, "{hooks}");
            assert_eq!(sandbox.tmux().sessions(), ["app"]);
            assert!(sandbox.pane_of(&restored.row("app")).ask("again").contains("apple"));
        }
    }
}

#[test]
fn a_new_session_gets_the_hooks_pane_as_an_ordinary_one_and_stays_without_it_once_that_is_closed() {
    let sandbox = Sandbox::new();
    let tmux = sandbox.tmux();
    sandbox.write(".tmux.conf", "set-hook -g after-new-session split-window\n");
    let directory = sandbox.project("app");
    sandbox.okaeri(&["start", directory.to_str().unwrap(), "--name", "app"]).success();
    let panes = || tmux.run(&["list-panes", "-a", "-F", "#S #{remain-on-exit}#{@okaeri}"]);
    assert_eq!(panes(), "app off\napp off");

    tmux.run(&["kill-pane", "-t", "app:0.1"]);
    sandbox.pane("app").ask("apple");
    save_and_reboot(&sandbox);
    sandbox.restore().success();
    assert_eq!(panes(), "app off");
    assert!(sandbox.pane("app").ask("again").contains("apple"));
}
