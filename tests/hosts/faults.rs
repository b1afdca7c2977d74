//! Hosts that cannot be heard, or say too much.

use std::os::unix::net::UnixListener;

use okaeri_lab::ssh::Sshd;
use okaeri_lab::{Sandbox, Signal, json, programs, wait_until};

use super::{answer_with, list_as_box, two_hosts};

#[track_caller]
fn assert_has_row(here: &Sandbox, what: &str, fix: &str) {
    let listed = here.okaeri(&["ls", "--json"]).exits(1);
    let problem = &listed.json()["hosts"][0]["problem"];
    assert!(
        problem["what"].as_str().unwrap().contains(what)
            && problem["fix"].as_str().unwrap().contains(fix),
        "{problem}"
    );
    let stale = Vec::from_iter(
        listed.rows().iter().map(|row| (row["label"].clone(), row["stale"].clone())),
    );
    assert_eq!(stale, [(json!("app"), json!(false)), (json!("box:app"), json!(true))]);
}

#[test]
fn a_host_that_cannot_be_heard_is_a_row_with_a_remedy_and_is_not_safe() {
    let (here, there) = two_hosts();
    let sshd = list_as_box(&here, &there);
    here.okaeri(&["ls"]).success();
    there.link(there.bin("okaeri"), programs::released_okaeri());
    assert_has_row(&here, "does not work with this one", "the same version");
    there.shim("okaeri", "echo okaeri-remote 99 9.0.0");
    assert_has_row(&here, "(9.0.0) does not work", "the same version");
    std::fs::remove_file(there.bin("okaeri")).unwrap();
    assert_has_row(&here, "has no okaeri", "install okaeri");
    there.write(".ssh/authorized_keys", "");
    assert_has_row(&here, "wants a password", "ssh-copy-id box");
    here.write(".ssh/known_hosts", "");
    assert_has_row(&here, "host key is not known", "ssh box");
    sshd.signal(Signal::STOP);
    let mut list = here.command("okaeri");
    here.run(list.arg("ls").env_remove("OKAERI_HOST_WAIT")).exits(1).prints("does not answer");
    sshd.signal(Signal::KILL);
    assert_has_row(&here, "cannot be reached", "ssh box");

    let table =
        here.okaeri(&["ls"]).exits(1).prints("stale").prints("box: it cannot be reached").stdout;
    assert!(table.lines().nth(1).unwrap().contains("no answer"), "{table}");
    here.okaeri(&["check"]).exits(1).prints("FIX  box: it cannot be reached").prints("Not safe");
    here.okaeri(&["search", "apple"]).success().warns("not searched: box");
    here.okaeri(&["stop", "box:app"]).exits(2).warns("cannot be reached");
    assert_eq!(here.agents().len(), 1);
}

#[test]
fn a_shared_connection_that_hangs_holds_up_no_other_host_and_one_that_is_full_is_no_failure() {
    let (here, there) = two_hosts();
    let sshd = list_as_box(&here, &there);
    sshd.admit(&here, "stuck");
    let socket = here.root().join("stuck");
    let _master = UnixListener::bind(&socket).unwrap();
    let names = Vec::from_iter((0..12).map(|number| format!("h{number}")));
    names.iter().for_each(|name| sshd.admit(&here, name));
    let shared = format!(
        "Host h*\nControlMaster auto\nControlPersist 60\nControlPath {}\n",
        here.root().join("shared").display()
    );
    here.write(
        ".ssh/config",
        format!(
            "Host stuck\nControlPath {}\n{shared}{}",
            socket.display(),
            here.read(".ssh/config")
        ),
    );
    here.configure("hosts", json!(["stuck", "box"]));
    let listed = here.run(here.command("okaeri").arg("ls").env("OKAERI_HOST_WAIT", "15"));
    listed.exits(1).prints("box:app").prints("ssh stuck -O exit");

    here.configure("hosts", json!(["h0"]));
    here.okaeri(&["peek", "h0:app"]).success();
    here.configure("hosts", json!(names));
    assert_eq!(here.okaeri(&["search", "--json", "quince"]).success().json()["total"], 12);
}

#[test]
fn okaeri_is_found_through_zsh_and_fish_and_where_cargo_puts_it() {
    let (here, there) = (Sandbox::new(), Sandbox::new());
    let sshd = Sshd::start(&there);
    sshd.admit(&here, "box");
    here.configure("hosts", json!(["box"]));
    there.link(".cargo/bin/okaeri", programs::okaeri());
    for shell in ["zsh", "fish"] {
        let (shell, key) = (programs::tool(shell).display().to_string(), here.read(".ssh/id.pub"));
        there.write(
            ".ssh/authorized_keys",
            format!(r#"command="SHELL={shell} {shell} -c \"$SSH_ORIGINAL_COMMAND\"" {key}"#),
        );
        here.okaeri(&["ls"]).success();
    }
}

#[test]
fn what_a_host_sends_is_bounded_and_stays_text() {
    let (here, there) = two_hosts();
    let _sshd = list_as_box(&here, &there);
    let mut row = there.status().row("app");
    (row["label"], row["title"]) = (json!("a\x1b[2Jb"), json!("x".repeat(3_000_000)));
    (row["link"], row["memory_bytes"]) = (json!("file:///etc/passwd"), json!(u64::MAX));
    row["notices"] = json!([{"kind": "held", "what": "\x1b]52;c;x\x07", "fix": "okaeri ls; rm -r ~ app", "since": row["since"]}]);
    answer_with(&there, json!({"sessions": [[row, null]], "warnings": ["\x1b[31m"]}));
    for command in [&["ls"][..], &["peek", "box:app"]] {
        let output = here.okaeri(command);
        assert!(
            !(output.stdout.clone() + &output.stderr).contains(['\x1b', '\x07']),
            "{command:?}"
        );
    }
    let table = here.okaeri(&["ls"]).prints("on box: okaeri ls; rm").stdout;
    assert!(table.len() < 30_000 && !table.contains("passwd"));
    row["link"] = json!("https://claude.ai.example/login");
    answer_with(&there, json!({"sessions": [[row, null]], "warnings": []}));
    assert_eq!(here.okaeri(&["ls", "--json"]).rows()[1]["link"], json!(null));
    let (verdict, long) = ("x", "x".repeat(3_000_000));
    let findings = json!([{"severity": "note", "kind": "held", "what": long, "fix": ""}]);
    answer_with(
        &there,
        json!({"safe": true, "verdict": verdict, "findings": findings, "sessions": []}),
    );
    assert!((8000..30_000).contains(&here.okaeri(&["check"]).success().stdout.len()));
    there.shim("okaeri", "echo okaeri-remote 1 0.3.0; cat >/dev/null; echo no JSON");
    here.okaeri(&["show", "box:app", "--json"]).exits(2).warns("does not work with this one");
    for flood in ["yes", "yes | tr -d '\\n'", "echo okaeri-remote 1 0.3.0; yes | tr -d '\\n'"] {
        there.shim("okaeri", flood);
        here.okaeri(&["ls"]).exits(1).prints("no answer");
    }
}

#[test]
fn a_proxy_that_hangs_is_not_left_running() {
    let here = Sandbox::new();
    let proxy = "-oProxyCommand=sh -c 'echo $$ >proxy; exec sleep 600'";
    here.write("proxy-option", proxy);
    let ssh = programs::tool("ssh").display().to_string();
    here.shim("ssh", &format!(r#"exec {ssh} -F /dev/null "$(cat proxy-option)" "$@""#));
    here.configure("hosts", json!(["box"]));
    here.run(here.command("okaeri").arg("ls").env("OKAERI_HOST_WAIT", "3")).exits(1);
    let proxy: u32 = here.read("proxy").trim().parse().unwrap();
    wait_until("the proxy's end", || !here.pids().contains(&proxy));
}
