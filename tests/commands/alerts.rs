//! The notifications about a session that needs a person between boots.

use okaeri_lab::{Sandbox, Signal, Value, programs, wait_for, wait_until};

use crate::commands::scenes::{kept, messages, question, with_inbox};

/// Waits until the outbox has noticed a trouble with that text in its key, and returns the file.
fn outbox_with(sandbox: &Sandbox, key: &str) -> std::path::PathBuf {
    wait_for("the trouble to be noticed", || {
        let mut files = programs::entries(&sandbox.state_directory().join("outbox"));
        files.find(|file| sandbox.read(file).contains(key))
    })
}

#[test]
fn a_question_is_told_once_with_its_link_when_nobody_is_attached() {
    let sandbox = with_inbox();
    sandbox.configure("notify.asking_after", "1s");
    sandbox.switch("network-up", "");
    let [watched, alone] = ["watched", "alone"].map(|name| kept(&sandbox, name));
    let attach = ["env", "-u", "TMUX", "okaeri", "attach", "watched"];
    sandbox.tmux_named("terminal").open("t", sandbox.home(), &attach).wait_for_text("[watched]");
    let watcher = sandbox.watch();
    for pane in [&watched, &alone] {
        pane.type_line(&question());
        pane.wait_for_status("waiting");
    }
    let [message] = messages(&sandbox);
    let link = format!(
        "https://claude.ai/code/{}",
        alone.agent().entry["bridgeSessionId"].as_str().unwrap()
    );
    assert!(
        message.ends_with(&format!("\nalone is waiting for your answer.\n{link}")),
        "{message}"
    );
    assert_eq!(sandbox.status().row("alone")["link"], link);
    let table = sandbox.okaeri(&["status"]).success().prints(&link).stdout;
    assert!(table.lines().nth(2).unwrap().starts_with("  Which database?"), "{table}");

    watcher.stop(Signal::TERM);
    let _watcher = sandbox.watch();
    sandbox.tmux_named("terminal").kill_server();
    let [_, second] = messages(&sandbox);
    assert!(second.contains("watched is waiting") && !second.contains("alone"), "{second}");
}

#[test]
fn a_link_that_stays_lost_is_told_unless_the_user_turned_it_off() {
    let sandbox = with_inbox();
    sandbox.configure("web.url", "https://home.example/okaeri/");
    sandbox.configure("notify.asking_after", 0);
    sandbox.switch("network-up", "");
    let [off, lost, asking] = ["off", "lost", "asking"].map(|name| kept(&sandbox, name));
    asking.type_line(&question());
    asking.wait_for_status("waiting");
    off.type_line("/remote-control");
    lost.type_line("/lose-link");
    wait_until("both links to go", || {
        let status = sandbox.status();
        status.row("off")["linked"] == false
            && status.row("off")["link_lost"] == false
            && status.row("lost")["link_lost"] == true
    });
    let watcher = sandbox.watch();
    let file = outbox_with(&sandbox, " Link ");
    watcher.stop(Signal::TERM);
    messages::<0>(&sandbox);

    // Ten minutes pass.
    let mut outbox: Value = sandbox.read(&file).parse().unwrap();
    for noticed in outbox["noticed"].as_object_mut().unwrap().values_mut() {
        *noticed =
            (jiff::Timestamp::now() - jiff::SignedDuration::from_mins(10)).to_string().into();
    }
    sandbox.write(file, outbox.to_string());
    let _watcher = sandbox.watch();
    let [message] = messages(&sandbox);
    let id = sandbox.status().row("lost")["id"].take();
    let link = format!("\nhttps://home.example/okaeri/#session={}\n", id.as_str().unwrap());
    assert!(message.contains("lost has had no Remote Control link") && message.contains(&link));
    assert!(!message.contains("off has"), "{message}");
}
