use okaeri_lab::other_agents::{CODEX, Installed, Shell};
use okaeri_lab::{Sandbox, wait_until};

use crate::real_other_agents::{
    adopt, assert_doubt_is_reported, conversation, life, snapshot_until,
};

fn rollouts(codex: &Installed) -> Vec<String> {
    life::files(codex, ".codex/sessions/*/*/*/*.jsonl")
}

#[test]
fn outlives_a_reboot_a_crash_and_parking() {
    life::outlives_a_reboot_a_crash_and_parking(&CODEX, &["--sandbox", "read-only"]);
}

#[test]
fn is_started_checked_rehearsed_and_moved() {
    life::is_started_checked_rehearsed_and_moved(&CODEX, rollouts);
}

#[test]
fn is_followed_to_a_new_conversation() {
    let drift = life::Drift {
        files: ".codex/sessions/*/*/*/*",
        from: "approval_policy",
        to: "approval_manner",
    };
    life::is_followed_and_kept_in_the_vault(&CODEX, &["--no-daemon"], "/new", &drift);
}

#[test]
fn is_new_unprompted_and_fresh_if_lost() {
    life::is_new_unprompted_and_fresh_if_lost(&CODEX, &["--no-daemon"]);
}

#[test]
fn is_blocked_by_the_trust_dialog() {
    life::is_blocked_by_the_trust_dialog(&CODEX);
}

#[test]
fn behind_the_daemon_only_a_thread_with_a_name_of_its_own_is_resumed() {
    let sandbox = Sandbox::new();
    let codex = CODEX.install(&sandbox);
    for (name, prompt) in [("own", "apple"), ("twin-1", "banana"), ("twin-2", "banana")] {
        codex.ask(&codex.start(name, &[]), prompt);
    }
    let own = adopt(&sandbox, "own");
    let id = |rollout: &String| rollout.split_once("\"id\":\"").unwrap().1[..36].to_owned();
    let mut twins: Vec<_> = rollouts(&codex).iter().map(id).collect();
    twins.retain(|id| id != conversation(&own));
    assert_eq!(twins.len(), 2);

    assert_doubt_is_reported(&sandbox, &["twin-1", "twin-2"], "--no-daemon", &twins);
    assert_eq!(codex.ask(&sandbox.pane("own"), "cherry"), ["apple", "cherry"]);
}

#[test]
fn a_thread_that_the_daemon_still_holds_is_woken() {
    let sandbox = Sandbox::new();
    let codex = CODEX.install(&sandbox);
    codex.ask(&codex.start("app", &[]), "apple");
    adopt(&sandbox, "app");
    sandbox.okaeri(&["park", "app"]).success();
    sandbox.okaeri_in_login(&["wake", "app"]).success();
    let pane = sandbox.pane_of(&adopt(&sandbox, "app"));
    assert_eq!(codex.ask(&pane, "banana"), ["apple", "banana"]);
}

/// Whether or not the thread has had a prompt, and whichever setting made it wide.
#[test]
fn permissions_narrowed_in_the_session_stay_narrow() {
    let sandbox = Sandbox::new();
    let codex = CODEX.install(&sandbox);
    let wide = r#"default_permissions=":danger-full-access""#;
    let prompted = codex.start("prompted", &["--no-daemon", "-c", wide]);
    codex.ask(&prompted, "apple");
    assert_eq!(codex.last_turn().sandbox.unwrap(), "danger-full-access");
    codex.narrow(&prompted);
    wait_until("the change to be written", || rollouts(&codex)[0].contains(":read-only"));
    codex.narrow(&codex.start("unprompted", &["--no-daemon", "--yolo"]));
    adopt(&sandbox, "prompted");
    adopt(&sandbox, "unprompted");

    sandbox.power_cycle();
    sandbox.restore().success();
    for name in ["prompted", "unprompted"] {
        assert_eq!(codex.try_shell(&sandbox.pane(name), name), Shell::Asked, "{name}");
        assert_eq!(codex.last_turn().sandbox.unwrap(), "read-only", "{name}");
    }
}

/// An edit and a fork each begin a file that holds the later turns only.
#[test]
fn an_edited_and_forked_thread_is_kept_with_the_files_that_it_continues() {
    let sandbox = Sandbox::new();
    let codex = CODEX.install(&sandbox);
    let pane = codex.start("app", &["--no-daemon"]);
    codex.ask(&pane, "apple");
    codex.ask(&pane, "banana");
    let first = adopt(&sandbox, "app");
    codex.rewind(&pane, "banana");
    assert_eq!(codex.ask(&pane, "cherry"), ["apple", "cherry"]);
    assert_eq!(conversation(&adopt(&sandbox, "app")), conversation(&first));

    sandbox.power_cycle();
    assert_eq!(sandbox.restore().success().row("app")["outcome"], "resumed");
    let pane = sandbox.pane("app");
    codex.fork(&pane);
    // The fork has no turn of its own yet.
    snapshot_until(&sandbox, "app", |row| {
        row["conversation"].as_str().is_some_and(|id| id != conversation(&first))
            && row["activity"] == "idle"
    });
    assert_eq!(rollouts(&codex).len(), 3);

    sandbox.power_cycle();
    std::fs::remove_dir_all(sandbox.path(".codex/sessions")).unwrap();
    assert_eq!(sandbox.restore().success().row("app")["outcome"], "resumed");
    assert_eq!(codex.ask(&sandbox.pane("app"), "damson"), ["apple", "cherry", "damson"]);
    adopt(&sandbox, "app");

    let target = Sandbox::with_home_named("elsewhere");
    let moved = life::export_and_import(&codex, &target);
    assert_eq!(target.restore().success().row("app")["outcome"], "resumed");
    let prompts = moved.ask(&target.pane("app"), "elder");
    assert_eq!(prompts, ["apple", "cherry", "damson", "elder"]);
}

#[test]
fn is_not_started_with_another_key_than_its_provider_had() {
    let sandbox = Sandbox::new();
    let codex = CODEX.install(&sandbox);
    let config = sandbox.read(".codex/config.toml");
    sandbox
        .write(".codex/config.toml", config.replace("wire_api", "env_key = \"VENDOR\"\nwire_api"));
    life::is_not_started_with_another_key(&codex, "VENDOR", &["--no-daemon"]);
}

#[test]
fn follows_the_shell_to_another_node() {
    let sandbox = Sandbox::new();
    let codex = CODEX.install(&sandbox);
    // As nvm has them: each Node with a link to its own copy of the package.
    let script = sandbox.path(".local/bin/codex").canonicalize().unwrap();
    let modules = script.ancestors().find(|path| path.ends_with("node_modules")).unwrap();
    for version in ["v18", "v20"] {
        let lib = sandbox.project(format!("../nvm/{version}/lib"));
        sandbox.run(sandbox.command("cp").arg("-a").args([modules, &lib])).success();
        let own = lib.join("node_modules").join(script.strip_prefix(modules).unwrap());
        sandbox.link(format!("nvm/{version}/bin/codex"), own);
    }
    let profile = sandbox.read(".profile");
    let use_node =
        |version| sandbox.write(".profile", format!("{profile}PATH=~/nvm/{version}/bin:$PATH\n"));
    use_node("v18");
    let pane = codex.start("app", &["--no-daemon"]);
    codex.ask(&pane, "apple");
    adopt(&sandbox, "app");
    use_node("v20");
    sandbox.okaeri(&["restart", "app"]).success();
    let program =
        std::fs::read_link(format!("/proc/{}/exe", super::pid(&adopt(&sandbox, "app")))).unwrap();
    assert!(program.starts_with(sandbox.path("nvm/v20")), "{program:?}");
}
