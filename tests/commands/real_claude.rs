use okaeri_lab::is_alive;

use crate::commands::scenes::{assert_remembers, conversation_files, installed, kept, registry};

#[test]
fn a_rehearsal_leaves_the_transcripts_byte_for_byte() {
    let sandbox = installed();
    sandbox.install_claude("2.1.358");
    kept(&sandbox, "stopped");
    // A live agent adds to its transcript when it likes, so the comparison is of those at rest.
    sandbox.reboot();
    let before = (conversation_files(&sandbox), sandbox.api().turns().len());
    let rehearse = || sandbox.okaeri(&["check", "--rehearse", "--json"]).success();
    assert_eq!(rehearse().row("stopped")["rehearsed"], true);
    let after = (conversation_files(&sandbox), sandbox.api().turns().len());
    assert!(before == after, "{:?}\n{:?}", before.0.keys(), after.0.keys());
    assert!(registry(&sandbox).is_empty());

    sandbox.restore().success();
    let live = sandbox.pane("stopped").agent();
    let before = (conversation_files(&sandbox), registry(&sandbox));
    assert_eq!(rehearse().row("stopped")["rehearsed"], true);
    assert!(before == (conversation_files(&sandbox), registry(&sandbox)));
    assert!(is_alive(live.pid));
    assert_remembers(&sandbox, "stopped");
}

#[test]
fn restarting_all_upgrades_sessions_with_their_conversations() {
    let sandbox = installed();
    sandbox.install_claude("2.1.289");
    for name in ["one", "two"] {
        assert_eq!(kept(&sandbox, name).agent().entry["version"], "2.1.289");
    }
    sandbox.install_claude("2.1.358");
    assert_eq!(sandbox.status().row("one")["outdated"], true);
    sandbox.okaeri(&["restart", "--all"]).success();
    for name in ["one", "two"] {
        assert_eq!(sandbox.pane(name).agent().entry["version"], "2.1.358");
        assert_remembers(&sandbox, name);
    }
}
