//! With `web.listen` in the config, the watcher runs `okaeri web`.

use std::fs;
use std::net::{TcpListener, TcpStream};

use okaeri_lab::{Sandbox, Signal, wait_for, wait_until};

/// Holds a free port on the loopback, and gives its address.
fn occupy_port() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (listener, address)
}

fn listens(address: &str) -> bool {
    TcpStream::connect(address).is_ok()
}

fn web_servers(sandbox: &Sandbox) -> Vec<u32> {
    let is_web = |pid: &u32| sandbox.read(format!("/proc/{pid}/cmdline")).ends_with("\0web\0");
    sandbox.pids().into_iter().filter(is_web).collect()
}

#[cfg(target_os = "linux")]
#[test]
fn the_web_server_follows_the_config_an_upgrade_and_the_watchers_end() {
    let sandbox = Sandbox::new();
    let program = sandbox.path("okaeri");
    let install = || {
        std::os::unix::fs::symlink(
            sandbox.script("new", r#"exec okaeri "$@""#),
            sandbox.path("link"),
        )
        .and_then(|()| fs::rename(sandbox.path("link"), &program))
        .unwrap();
    };
    sandbox.link(&program, sandbox.bin("okaeri"));
    let ((occupied, first), (reserved, second)) = (occupy_port(), occupy_port());
    sandbox.configure("web.listen", first.as_str());
    let watcher = sandbox.spawn(sandbox.service_command(&program).arg("watch"));
    watcher.wait_for_text("starting the web server, attempt 2");
    drop(occupied);
    let other_than = |old: u32, address: &str| {
        wait_for("a web server", || match web_servers(&sandbox)[..] {
            [pid] if pid != old && listens(address) => Some(pid),
            _ => None,
        })
    };
    let pid = other_than(0, &first);

    drop(reserved);
    sandbox.configure("web.listen", second.as_str());
    let pid = other_than(pid, &second);
    assert!(!listens(&first));

    sandbox.kill(pid, Signal::KILL);
    let pid = other_than(pid, &second);

    install();
    watcher.wait_for_text("has been replaced");
    other_than(pid, &second);

    watcher.stop(Signal::KILL);
    wait_until("the web server to end", || web_servers(&sandbox).is_empty());
}
