//! What a paired device can see and do, and what it cannot ask for.

use std::fs;

use okaeri_lab::scenes::{assert_remembers, converse, recorded};
use okaeri_lab::showcase::pretend_installed;
use okaeri_lab::web::{Reply, WebServer, bearer};
use okaeri_lab::{Sandbox, Signal, Value};

fn post(server: &WebServer, token: &str, path: &str) -> Reply {
    server.request(path, &["--request", "POST", "--header", &bearer(token)])
}

/// Begins a task, and waits for its verdict.
#[track_caller]
fn verdict(server: &WebServer, token: &str, path: &str) -> Value {
    let reply = post(server, token, path);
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

    sandbox.pane("app").begin_slow_turn();
    let refusal = act("park");
    assert!(refusal["tone"] == "bad" && refusal["text"].as_str().unwrap().contains("working"));
    sandbox.release_turns();
    sandbox.pane("app").wait_for_status("idle");

    sandbox.pane("app").type_text("half a thought");
    let parked = act("park");
    assert_eq!(parked["text"], "app is parked: this ended a half-typed prompt");
    assert_eq!(parked["tone"], "warn");
    sandbox.switch("die", "out of cheese");
    let failure = act("wake");
    assert!(
        failure["tone"] == "bad" && failure["text"].as_str().unwrap().contains("out of cheese")
    );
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

    // A new repository is not trusted yet, and nothing on the page can answer that.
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
