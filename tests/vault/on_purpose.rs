//! What the vault must not put back, and what it must not hold.

use std::fs::{self, File};
use std::io::Read;

use flate2::read::GzDecoder;
use okaeri_lab::Sandbox;
use okaeri_lab::scenes::{assert_remembers, recorded};

use crate::vault::scenes::{self, export};

#[test]
fn a_deleted_task_stays_deleted_and_lost_ones_come_back() {
    let (sandbox, [id]) = recorded(["app"]);
    let tasks = sandbox.path(format!(".claude/tasks/{id}"));
    let [first, second, kept] =
        [1, 2, 3].map(|n| sandbox.write(tasks.join(format!("{n}.json")), "{}"));
    sandbox.snapshot();
    fs::remove_file(&first).unwrap();
    sandbox.okaeri(&["restart", "app"]).success();
    assert!(!first.exists());

    // No snapshot sees this one go.
    fs::remove_file(&second).unwrap();
    sandbox.power_cycle();
    sandbox.restore().success();
    assert!(!second.exists());

    sandbox.power_cycle();
    fs::remove_dir_all(&tasks).unwrap();
    sandbox.restore().success().prints("side files put back: 1");
    assert_eq!([first, second, kept].map(|task| task.exists()), [false, false, true]);
}

#[test]
fn a_line_that_the_user_has_edited_stays_edited_and_is_exported_so() {
    let (sandbox, [id]) = recorded(["app"]);
    sandbox.pane("app").ask("banana");
    sandbox.okaeri(&["park", "app"]).success();
    let transcript = sandbox.transcript(&id);
    let edited = sandbox.read(&transcript).replacen("apple", "quince", 1);
    sandbox.write(&transcript, &edited);
    assert!(unpacked(&export(&sandbox)).contains(&edited));
    assert!(!sandbox.okaeri(&["wake", "app"]).success().stdout.contains("repaired"));
    assert_eq!(sandbox.pane("app").ask("cherry"), "turns=3 seen=[quince|banana|cherry]");
}

#[test]
fn what_hooks_export_is_in_neither_the_vault_nor_an_export() {
    const SECRET: &str = "export PASSWORD=hunter2";
    let (sandbox, [id, closed]) = recorded(["app", "closed"]);
    sandbox.okaeri(&["stop", "closed"]).success();
    let own = sandbox.write(format!(".claude/session-env/{id}/hook-0.sh"), SECRET);
    // As the first release copied them.
    for id in [&id, &closed] {
        sandbox.write(scenes::directory(&sandbox, id).join("side/session-env/hook-0.sh"), SECRET);
    }
    assert!(!unpacked(&export(&sandbox)).contains(SECRET));
    assert!(!is_stored(&sandbox, SECRET) && is_stored(&sandbox, "apple"));
    assert_eq!(sandbox.read(own), SECRET);
    sandbox.power_cycle();
    sandbox.restore().success();
    assert_remembers(&sandbox.pane("app"));
}

fn unpacked(archive: &str) -> String {
    let mut bytes = Vec::new();
    GzDecoder::new(File::open(archive).unwrap()).read_to_end(&mut bytes).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}

fn is_stored(sandbox: &Sandbox, text: &str) -> bool {
    let mut grep = sandbox.command("grep");
    sandbox.run(grep.args(["-rqF", text]).arg(sandbox.state_directory())).code == 0
}
