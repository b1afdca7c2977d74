use okaeri_lab::{Sandbox, Value, programs};

const NAME: &str = r#"@a "b" 日本"#;

fn restore_after_a_reboot(sandbox: &Sandbox) {
    sandbox.start_in(NAME, &sandbox.project("app"), &[]).begin_slow_turn();
    sandbox.snapshot();
    sandbox.power_cycle();
    sandbox.restore().success();
}

#[test]
fn a_report_is_published_as_json_with_no_secret_on_a_command_line() {
    let (sandbox, server) = (Sandbox::new(), tiny_http::Server::http("127.0.0.1:0").unwrap());
    sandbox.configure("notify.ntfy", format!("http://{}/secret-topic", server.server_addr()));
    sandbox.configure("notify.ntfy_token", "tk_secret");
    sandbox.configure("web.url", "https://home.example");
    let curl = programs::tool("curl");
    sandbox.shim("curl", &format!(r#"echo "$@" >> ~/argv; exec '{}' "$@""#, curl.display()));
    restore_after_a_reboot(&sandbox);
    for status in [429, 200] {
        let mut request = okaeri_lab::wait_for("a request", || server.try_recv().unwrap());
        let authorization =
            request.headers().iter().find(|header| header.field.equiv("Authorization"));
        assert_eq!(authorization.unwrap().value, "Bearer tk_secret");
        assert_eq!((request.method().as_str(), request.url()), ("POST", "/"));
        let body: Value = std::io::read_to_string(request.as_reader()).unwrap().parse().unwrap();
        assert_eq!(body["topic"], "secret-topic");
        let text = format!(
            "1 of 1 session is back.\nCut off mid-turn: {NAME}\n`okaeri continue --all` has them carry on.\nhttps://home.example"
        );
        assert_eq!(body["message"], text);
        assert_eq!(body["click"], "https://home.example");
        request.respond(tiny_http::Response::empty(status)).unwrap();
    }
    let argv = sandbox.read("argv");
    assert!(argv.contains("--config") && !argv.contains("secret"), "{argv}");
}
