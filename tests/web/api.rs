//! What a paired device can see and do, and what it cannot ask for.

use std::fs;

use okaeri_lab::scenes::{agent_pids, assert_remembers, converse, recorded};
use okaeri_lab::showcase::pretend_installed;
use okaeri_lab::web::{Reply, WebServer, bearer};
use okaeri_lab::{Sandbox, Signal, Value, json};

use crate::commands::scenes::{hit_a_limit, question, schedule_a_task};

fn post(server: &WebServer, token: &str, path: &str) -> Reply {
    server.request(path, &["--request", "POST", "--header", &bearer(token)])
}

/// The path of an action, with a yes to the question that it has brought.
fn agreeing(path: &str, reply: &Reply) -> String {
    format!("{path}?agreed={}", reply.json()["question"]["key"].as_str().unwrap())
}

/// Begins a task, with a yes to any question, and waits for its verdict.
#[track_caller]
fn verdict(server: &WebServer, token: &str, path: &str) -> Value {
    let mut reply = post(server, token, path);
    if reply.status == 200 {
        reply = post(server, token, &agreeing(path, &reply));
    }
    assert_eq!(reply.status, 202, "{reply:?}");
    server.wait_for(token, "a verdict", |overview| {
        let task =
            overview["tasks"].as_array()?.iter().find(|task| task["id"] == reply.json()["id"]);
        Some(task?["verdict"].clone()).filter(Value::is_object)
    })
}

#[test]
fn each_action_does_what_its_command_does() {
    let (sandbox, _) = recorded(["app"]);
    let server = WebServer::start(&sandbox);
    let token = server.pair("phone");
    let row = || sandbox.status().row("app");
    let id = row()["id"].as_str().unwrap().to_owned();
    let act = |action: &str| verdict(&server, &token, &format!("/api/sessions/{id}/{action}"));

    for (action, text, state) in [
        ("park", "app is parked", "parked"),
        ("wake", "app resumed", "running"),
        ("restart", "app resumed", "running"),
        ("stop", "app is stopped", "closed"),
        ("restore", "app resumed", "running"),
    ] {
        let pid = row()["pid"].clone();
        let verdict = act(action);
        assert!(
            verdict["tone"] == "good" && verdict["text"].as_str().unwrap().starts_with(text),
            "{verdict}"
        );
        assert_eq!(row()["state"], state);
        assert_ne!(row()["pid"], pid);
    }
    assert_remembers(&sandbox.pane("app"));

    act("park");
    sandbox.switch("die", "out of cheese");
    let failure = act("wake");
    assert!(
        failure["tone"] == "bad" && failure["text"].as_str().unwrap().contains("out of cheese")
    );
}

fn path_of(sandbox: &Sandbox, name: &str, action: &str) -> String {
    format!("/api/sessions/{}/{action}", sandbox.status().row(name)["id"].as_str().unwrap())
}

#[test]
fn what_an_action_would_lose_is_asked_about_first_and_again_if_it_changes() {
    let (sandbox, _) = recorded(["draft", "plants", "limit"]);
    let server = WebServer::start(&sandbox);
    let token = server.pair("phone");
    let pids = agent_pids(&sandbox);
    sandbox.pane("draft").type_text("half a thought");
    schedule_a_task(&sandbox, &sandbox.pane("plants"));
    hit_a_limit(&sandbox, &sandbox.pane("limit"));
    for (name, words) in
        [("draft", "half-typed"), ("plants", "water the plants"), ("limit", "usage limit")]
    {
        for action in ["restart", "park", "stop"] {
            let asked = post(&server, &token, &path_of(&sandbox, name, action));
            assert!(asked.status == 200 && asked.body.contains(words), "{asked:?}");
        }
    }
    let path = path_of(&sandbox, "plants", "park");
    let yes = agreeing(&path, &post(&server, &token, &path));
    sandbox.pane("plants").type_text("meanwhile");
    assert!(post(&server, &token, &yes).body.contains("half-typed"));
    assert_eq!(agent_pids(&sandbox), pids);
    let parked = verdict(&server, &token, &path);
    assert!(
        parked["tone"] == "warn" && parked["text"].to_string().contains("water the plants"),
        "{parked}"
    );
}

#[test]
fn many_actions_wait_for_their_turn() {
    let names = ["a", "b", "c", "d", "e", "f"];
    let (sandbox, _) = recorded(names);
    sandbox.okaeri(&[&["park"], &names[..]].concat()).success();
    sandbox.switch("slow-start", "1");
    let server = WebServer::start(&sandbox);
    let token = server.pair("phone");
    for path in names.map(|name| path_of(&sandbox, name, "wake")) {
        assert_eq!(post(&server, &token, &path).status, 202);
    }
    names.iter().for_each(|name| _ = sandbox.wait_for_state(name, "running"));
}

#[test]
fn the_trust_dialog_is_answered_only_with_the_right_and_after_it_was_shown() {
    let sandbox = Sandbox::new();
    sandbox.write("git/shop/.git/HEAD", "");
    sandbox.write("git/known/.git/HEAD", "");
    sandbox.set_trust(&sandbox.path("git/known"), true);
    sandbox.project("notes");
    let server = WebServer::start(&sandbox);
    let token = server.pair("phone");
    let listed = server.request("/api/repositories", &["--header", &bearer(&token)]).json();
    let marks = listed["repositories"]
        .as_array()
        .unwrap()
        .iter()
        .map(|found| json!([found["name"], found["untrusted"]]));
    assert_eq!(json!(Vec::from_iter(marks)), json!([["known", false], ["shop", true]]));

    sandbox.okaeri(&["start", "shop", "--name", "shop"]).exits(1);
    let path = path_of(&sandbox, "shop", "trust");
    let refused = post(&server, &token, &path);
    assert!(refused.status == 403 && refused.body.contains("web.may_trust"));
    sandbox.configure("web.may_trust", true);
    assert!(post(&server, &token, &format!("{path}?agreed=0")).body.contains("Trust this folder?"));
    assert_eq!(sandbox.status().row("shop")["state"], "blocked");
    assert_eq!(verdict(&server, &token, &path)["tone"], "good");
    assert_eq!(sandbox.status().row("shop")["state"], "running");
}

#[test]
fn the_last_boot_has_no_parked_session_and_no_failure_that_is_over() {
    let (sandbox, _) = recorded(["parked", "blocked"]);
    sandbox.okaeri(&["park", "parked"]).success();
    sandbox.reboot();
    sandbox.set_trust(&sandbox.path("git"), false);
    sandbox.restore().exits(1);
    sandbox.switch("parked/die", "out of cheese");
    for _ in 0..2 {
        sandbox.okaeri(&["wake", "parked"]).exits(1);
    }
    sandbox.okaeri(&["trust", "blocked"]).success();
    let server = WebServer::start(&sandbox);
    let last = server.wait_for(&server.pair("phone"), "the list", |overview| {
        overview["last_boot"]["sessions"].as_array().cloned()
    });
    assert!(matches!(&last[..], [only] if only["ok"] == true), "{last:?}");
}

#[test]
fn the_reboot_verdict_counts_a_cause_once_and_tells_asking_from_working() {
    let (sandbox, _) = recorded(["app", "gone"]);
    pretend_installed(&sandbox);
    sandbox.pane("app").type_line(&question());
    sandbox.pane("app").wait_for_status("waiting");
    sandbox.okaeri(&["check"]).prints("Not safe to reboot yet: 1 waiting for your answer");
    fs::remove_dir(sandbox.path("git/gone")).unwrap();
    sandbox.okaeri(&["check"]).prints("Not safe to reboot: 1 to fix");
}

#[test]
fn a_request_can_name_only_listed_sessions_and_repositories() {
    let (sandbox, _) = recorded(["app"]);
    let server = WebServer::start(&sandbox);
    let token = server.pair("phone");
    let header = bearer(&token);
    let id = sandbox.status().row("app")["id"].as_str().unwrap().to_owned();
    sandbox.write("git/shop/.git/HEAD", "");
    sandbox.write("private/.git/HEAD", "");
    sandbox.clear_stand_in_log();

    let listed = server.request("/api/repositories", &["--header", &header]).json();
    let listed = listed["repositories"].as_array().unwrap();
    assert!(listed.iter().all(|found| found["directory"].as_str().unwrap().starts_with("~/git/")));
    let shop = listed.iter().find(|found| found["name"] == "shop").unwrap();
    let start = format!("/api/repositories/{}/start", shop["id"].as_str().unwrap());

    let by_path = sandbox.path("private").display().to_string().replace('/', "%2F");
    for path in [
        "/api/sessions/app/stop".into(),
        "/api/sessions/--all/restart".into(),
        format!("/api/sessions/{id}/forget"),
        format!("/api/sessions/{id}/send"),
        "/api/repositories/shop/start".into(),
        "/api/repositories/..%2Fprivate/start".into(),
        format!("/api/repositories/{by_path}/start"),
    ] {
        assert_eq!(post(&server, &token, &path).status, 404, "{path}");
    }
    let flags = r#"{"args": ["--dangerously-skip-permissions"]}"#;
    assert_eq!(server.request(&start, &["--header", &header, "--data-binary", flags]).status, 400);
    // What cannot be read may be an argument that limits the agent.
    sandbox.write(sandbox.config_file(), "[agents.claude]\nargs = 3\n");
    let refusal = verdict(&server, &token, &start);
    assert!(refusal["text"].as_str().unwrap().contains("fix the config"), "{refusal}");
    fs::remove_file(sandbox.config_file()).unwrap();
    assert!(sandbox.launches().is_empty());

    // A new repository is not trusted yet.
    let blocked = verdict(&server, &token, &format!("{start}?args=--verbose"));
    assert!(blocked["tone"] == "bad" && blocked["text"].as_str().unwrap().contains("is blocked"));
    let launches = sandbox.launches();
    let launch = launches.iter().find(|launch| launch.cwd == sandbox.project("shop")).unwrap();
    assert!(!launch.arguments.contains(&"--verbose".into()));
}

#[test]
fn safe_to_reboot_is_said_only_while_it_is_true() {
    let sandbox = Sandbox::new();
    pretend_installed(&sandbox);
    converse(&sandbox, "app");
    sandbox.snapshot();
    let server = WebServer::start(&sandbox);
    let token = server.pair("phone");
    let wait_for_summary = |summary: &str| {
        server.wait_for(&token, summary, |overview| {
            let is_safe = overview["reboot"]["summary"] == "Safe to reboot";
            assert!(!(is_safe && overview["sessions"][0]["group"] == "working"), "{overview}");
            overview["reboot"]["summary"].as_str()?.starts_with(summary).then(|| overview.clone())
        })
    };
    wait_for_summary("Safe to reboot");
    sandbox.pane("app").begin_slow_turn();
    wait_for_summary("Not safe to reboot yet: 1 still working");
    sandbox.release_turns();
    wait_for_summary("Safe to reboot");

    fs::remove_file(sandbox.path(".local/bin/claude")).unwrap();
    let fresh = server.request("/api/sessions", &["--header", &bearer(&token)]).json();
    assert_ne!(fresh["reboot"]["summary"], "Safe to reboot");
    let finding = &wait_for_summary("Not safe to reboot:")["reboot"]["findings"][0];
    assert_eq!(finding["session"], "app");
    assert_ne!(finding["fix"], "");
}

#[test]
fn the_last_boot_counts_what_was_running_and_not_what_is_woken_later() {
    let (sandbox, _) = recorded(["api", "blog", "docs"]);
    sandbox.okaeri(&["park", "docs"]).success();
    sandbox.reboot();
    let server = WebServer::start(&sandbox);
    let token = server.pair("phone");
    let wait_for_last_boot = |running: usize, expected: [&str; 2]| {
        let texts = server.wait_for(&token, &format!("{expected:?}"), |overview| {
            let mut sessions = overview["sessions"].as_array()?.clone();
            sessions.retain(|session| session["state"] == "running");
            let returns = overview["last_boot"]["sessions"].as_array()?;
            let texts: Vec<_> = returns.iter().map(|entry| entry["text"].to_string()).collect();
            let are_expected = texts.iter().zip(expected).all(|(text, part)| text.contains(part));
            (sessions.len() == running && are_expected).then_some(texts)
        });
        assert_eq!(texts.len(), 2, "{texts:?}");
    };
    wait_for_last_boot(0, ["api has not been restored", "blog has not been restored"]);
    sandbox.okaeri(&["restore", "api"]).success();
    wait_for_last_boot(1, ["blog has not been restored", "api resumed"]);
    sandbox.okaeri(&["wake", "docs"]).success();
    sandbox.restore().success();
    wait_for_last_boot(3, ["api resumed", "blog resumed"]);
}

#[test]
fn a_server_that_is_told_to_end_finishes_its_restart_first() {
    let (sandbox, _) = recorded(["app"]);
    let server = WebServer::start(&sandbox);
    let token = server.pair("phone");
    let before = sandbox.status().row("app");
    let path = format!("/api/sessions/{}/restart", before["id"].as_str().unwrap());
    sandbox.switch("slow-exit", "1");
    assert_eq!(post(&server, &token, &path).status, 202);
    server.job.stop(Signal::TERM).success().warns("app resumed");
    assert_ne!(sandbox.status().row("app")["pid"], before["pid"]);
    assert_remembers(&sandbox.pane("app"));
}
