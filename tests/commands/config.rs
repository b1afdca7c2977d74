use okaeri_lab::{Sandbox, json};

use crate::commands::scenes::{assert_remembers, installed, kept, kinds};

#[test]
fn sessions_are_ignored_by_name_and_by_directory() {
    let sandbox = installed();
    sandbox.configure("ignore.names", json!(["tmp-*"]));
    sandbox.configure("ignore.directories", json!(["~/git/scratch"]));
    sandbox.start("tmp-1");
    sandbox.start_in("deep", &sandbox.project("scratch/below"), &[]);
    sandbox.start("scratchy");
    let rows = sandbox.snapshot().rows();
    assert!(rows.len() == 1 && rows[0]["name"] == "scratchy", "{rows:?}");
    let found = sandbox.okaeri(&["check", "--json"]).success();
    assert_eq!(kinds(&found), ["unkept", "unkept"]);
}

#[test]
fn a_misspelt_key_names_itself_and_its_nearest_match() {
    let sandbox = installed();
    sandbox.configure("watch.park_aftr", "1h");
    let found = sandbox.okaeri(&["check", "--json"]).exits(1);
    assert_eq!(kinds(&found), ["config"]);
    found.prints("park_aftr").prints("park_after");
    sandbox.status().warns("park_aftr").warns("park_after");
}

#[test]
fn a_broken_config_does_not_stop_the_restore_at_boot() {
    let sandbox = Sandbox::new();
    kept(&sandbox, "app");
    sandbox.write(sandbox.config_file(), b"[restore\ntimeout = \xff");
    sandbox.reboot();
    sandbox.watch().wait_for_text("config.toml");
    sandbox.wait_for_state("app", "running");
    assert_remembers(&sandbox, "app");
}
