//! Two agents and the panes around them.

use okaeri_lab::other_agents::CODEX;
use okaeri_lab::programs::NEWEST_CLAUDE;
use okaeri_lab::{Sandbox, wait_until};

const PANES: &str = "#{window_index} #{window_name} #{window_active} #{pane_index} #{pane_active} \
    #{pane_left},#{pane_top} #{pane_width}x#{pane_height} #{pane_current_path}";

#[test]
fn claude_codex_a_shell_and_a_log_come_back_in_their_places() {
    let sandbox = Sandbox::with_claude(NEWEST_CLAUDE);
    let codex = CODEX.install(&sandbox);
    let tmux = sandbox.tmux();
    let split = |how: &[&str], cwd, command: &[&str]| {
        tmux.new_pane(&[&["split-window"], how].concat(), cwd, command)
    };
    let (app, notes) = (sandbox.project("app"), sandbox.project("notes"));
    let log = sandbox.write("git/app/build.log", "before the boot\n");

    let claude_pane = sandbox.start_in("desk", &app, &[]);
    tmux.run(&["rename-window", "-t", &claude_pane.id, "write"]);
    split(&["-h", "-l", "60", "-t", &claude_pane.id], &notes, &[]);
    let codex_pane =
        tmux.new_pane(&["new-window", "-t", "desk:", "-n", "review"], &app, &["codex"]);
    let tail = split(&["-v", "-l", "10", "-t", &codex_pane.id], &app, &["tail", "-f", "build.log"]);
    tmux.run(&["select-window", "-t", &tail.id, ";", "select-pane", "-t", &tail.id]);
    claude_pane.ask("apple");
    codex.ask(&codex_pane, "banana");
    wait_until("both agents to be recorded", || {
        let rows = sandbox.snapshot().rows();
        rows.iter().filter(|row| row["conversation"].is_string()).count() == 2
    });
    let layout = || tmux.run(&["list-panes", "-s", "-t", "desk", "-F", PANES]);
    let before = layout();

    sandbox.power_cycle();
    let restored = sandbox.restore().success().rows();
    assert_eq!(layout(), before);
    let pane_of = |agent: &str| {
        let row = restored.iter().find(|row| row["agent"] == agent).unwrap();
        assert_eq!(row["outcome"], "resumed");
        sandbox.pane_of(row)
    };
    assert_eq!(pane_of("claude").format("#W.#P"), "write.0");
    assert_eq!(pane_of("codex").format("#W.#P"), "review.0");
    assert_eq!(pane_of("claude").ask("cherry"), "turns=2 seen=[apple|cherry]");
    assert_eq!(codex.ask(&pane_of("codex"), "damson"), ["banana", "damson"]);
    std::fs::write(&log, "before the boot\nafter the boot\n").unwrap();
    sandbox.pane("desk").wait_for_text("after the boot");
}
