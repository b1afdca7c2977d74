//! A machine that does not come back.

use std::net::{TcpListener, TcpStream};

use okaeri_lab::{Sandbox, Value, programs, wait_for, wait_until, web};

#[test]
fn real_ntfy_tells_of_a_machine_only_once_it_is_silent() {
    let (sandbox, server) = (Sandbox::new(), Sandbox::new());
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let config = server.write("ntfy.yml", "visitor-request-limit-exempt-hosts: 127.0.0.1");
    let mut ntfy = server.command(programs::from_conda("ntfy"));
    let _ntfy =
        server.spawn(ntfy.args(["serve", "--listen-http", &address, "--config"]).arg(config));
    wait_until("ntfy to listen", || TcpStream::connect(&address).is_ok());
    let messages = |query: &str| -> Vec<Value> {
        let lines = web::request(&format!("http://{address}/topic/json?poll=1{query}"), &[]).body;
        lines
            .lines()
            .map(|line| line.parse().unwrap())
            .filter(|line: &Value| line["event"] == "message")
            .collect()
    };
    let due = || messages("&scheduled=1").pop()?["time"].as_i64();
    sandbox.configure("notify.ntfy", format!("http://{address}/topic"));
    sandbox.configure("notify.dead_after", "12s");
    let _watcher = sandbox.watch();
    let first = wait_for("the postponed message", due);
    // ntfy sends what is due every ten seconds.
    wait_until("that to be postponed well past its time", || due() > Some(first + 24));
    assert_eq!((messages("").len(), messages("&scheduled=1").len()), (0, 1));

    sandbox.write(sandbox.config_file(), format!("notify.ntfy = 'http://{address}/topic'"));
    wait_until("it to be withdrawn", || due().is_none());
    sandbox.configure("notify.dead_after", "12s");
    wait_for("the next", due);
    sandbox.cut_power();
    let message = wait_for("the message", || messages("").pop());
    assert!(message["message"].as_str().unwrap().contains("has been silent for 12s"), "{message}");
}

#[test]
fn a_ping_is_sent_again_and_again_and_after_a_failure() {
    let (sandbox, server) = (Sandbox::new(), tiny_http::Server::http("127.0.0.1:0").unwrap());
    sandbox.configure("notify.dead_after", "12s");
    sandbox.okaeri(&["check"]).exits(1).prints("needs `notify.ntfy` or `notify.ping`");
    sandbox.configure("notify.ping", format!("http://{}/check-1", server.server_addr()));
    let watcher = sandbox.watch();
    for status in [500, 200, 200] {
        let request = wait_for("a ping", || server.try_recv().unwrap());
        assert_eq!(request.url(), "/check-1");
        request.respond(tiny_http::Response::empty(status)).unwrap();
    }
    watcher.wait_for_text("HTTP 500; check notify.ping");
}

#[test]
fn nothing_is_withdrawn_from_ntfy_that_was_never_postponed() {
    let (sandbox, server) = (Sandbox::new(), tiny_http::Server::http("127.0.0.1:0").unwrap());
    let address = server.server_addr();
    let _watcher = sandbox.watch();
    for check in ["/check-1", "/check-2"] {
        let config =
            format!("[notify]\nntfy = 'http://{address}/t'\nping = 'http://{address}{check}'");
        sandbox.write(sandbox.config_file(), config);
        let request = wait_for("a ping", || server.try_recv().unwrap());
        assert_eq!(request.url(), check);
        request.respond(tiny_http::Response::empty(200)).unwrap();
    }
}

#[test]
fn a_test_of_the_heartbeat_reaches_ntfy_however_recent_the_last_one_is() {
    let (sandbox, server) = (Sandbox::new(), tiny_http::Server::http("127.0.0.1:0").unwrap());
    sandbox.configure("notify.ntfy", format!("http://{}/topic", server.server_addr()));
    sandbox.configure("notify.dead_after", "1h");
    let answer_until_heartbeat = || {
        wait_for("a heartbeat", || {
            let request = server.try_recv().unwrap()?;
            let is_heartbeat = request.url().contains("/topic/okaeri-");
            request.respond(tiny_http::Response::empty(200)).unwrap();
            is_heartbeat.then_some(())
        })
    };
    let _watcher = sandbox.watch();
    answer_until_heartbeat();
    // The second test comes when the first is certainly on record.
    for _ in 0..2 {
        let test = sandbox.spawn(sandbox.command("okaeri").arg("notify"));
        answer_until_heartbeat();
        test.wait().success().prints("heartbeat: sent");
    }
}
