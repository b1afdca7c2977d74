//! A fork has history before it has a transcript.

use okaeri_lab::{Sandbox, programs};

#[test]
fn a_fork_with_no_prompt_comes_back_with_what_it_inherited_and_is_never_new() {
    let sandbox = Sandbox::with_claude(programs::NEWEST_CLAUDE);
    let project = sandbox.project("app");
    let origin = sandbox.start_in("origin", &project, &[]);
    origin.ask("apple");
    let arguments = ["--resume", &origin.conversation(), "--fork-session", "--model", "haiku"];
    let fork = sandbox.start_in("fork", &sandbox.project("elsewhere"), &arguments).conversation();
    // Its arguments do not say what it was forked from.
    sandbox.start_in("unnamed", &project, &["--continue", "--fork-session"]);
    origin.ask("later");
    sandbox.snapshot();
    sandbox.okaeri(&["check"]).exits(1).says("unnamed");
    sandbox.power_cycle();

    let restored = sandbox.restore().exits(1);
    assert_eq!(restored.row("unnamed")["outcome"], "fresh");
    assert_eq!(restored.row("fork")["outcome"], "resumed");
    assert_eq!(sandbox.pane("fork").conversation(), fork);
    assert_eq!(sandbox.pane("fork").ask("banana"), "turns=2 seen=[apple|banana]");
    assert!(sandbox.api().turns().pop().unwrap().model.contains("haiku"));
    assert_eq!(sandbox.pane("origin").ask("cherry"), "turns=3 seen=[apple|later|cherry]");
}
