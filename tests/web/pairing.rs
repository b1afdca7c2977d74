//! One-time codes, tokens and the commands that manage devices.

use std::os::unix::fs::PermissionsExt;
use std::{fs, thread};

use okaeri_lab::web::{WebServer, bearer};
use okaeri_lab::{Sandbox, programs};

fn status_with(server: &WebServer, token: &str) -> u16 {
    server.request("/api/repositories", &["--header", &bearer(token)]).status
}

#[test]
fn a_code_pairs_one_device_and_no_secret_is_stored() {
    let sandbox = Sandbox::new();
    let server = WebServer::start(&sandbox);
    let (code, unused) = (server.pairing_code(&[]), server.pairing_code(&[]));
    assert_eq!(status_with(&server, &code), 401, "a code is no token");

    let as_typed = format!(" {} ", code.to_lowercase().replace('-', ""));
    let mut replies: Vec<_> = thread::scope(|scope| {
        let racers = [(); 4].map(|()| scope.spawn(|| server.send_code(&as_typed)));
        racers.map(|racer| racer.join().unwrap()).into()
    });
    replies.sort_by_key(|reply| reply.status);
    assert_eq!(replies.iter().map(|reply| reply.status).collect::<Vec<_>>(), [200, 401, 401, 401]);
    let token = replies[0].json()["token"].as_str().unwrap().to_owned();
    assert_eq!(status_with(&server, &token), 200);

    let expired = server.pairing_code(&["--expires", "1ms"]);
    for code in [&code, &expired, "AAAA-AAAA-AAAA", ""] {
        let reply = server.send_code(code);
        assert_eq!(reply.status, 401, "{code}");
        assert!(reply.body.contains("wrong, used or expired"));
    }

    let mut written = server.job.stderr();
    for file in programs::entries(&sandbox.state_directory().join("web")) {
        assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o077, 0, "{file:?}");
        written += &sandbox.read(file);
    }
    assert!(written.contains("token_sha256"));
    for secret in [&token, &code, &unused, &unused.replace('-', "")] {
        assert!(!written.contains(secret.as_str()), "{secret} in {written}");
    }
}

#[test]
fn devices_are_listed_and_revoked() {
    let sandbox = Sandbox::new();
    let server = WebServer::start(&sandbox);
    sandbox.okaeri(&["web", "devices"]).success().prints("no device is paired");
    let [phone, first, second] = ["Phone", "tablet", "tablet"].map(|name| server.pair(name));
    sandbox.okaeri(&["web", "devices"]).success().prints("Phone");
    let devices = sandbox.okaeri(&["web", "devices", "--json"]).success().json()["devices"].take();
    let stored_hash = sandbox.read(sandbox.state_directory().join("web/devices.json"));
    let stored_hash = stored_hash.split("token_sha256\": \"").nth(1).unwrap();
    assert_eq!(status_with(&server, &stored_hash[..64]), 401);

    sandbox.okaeri(&["web", "revoke", "watch"]).exits(2).warns("no device is called watch");
    sandbox.okaeri(&["web", "revoke", "tablet"]).exits(2).warns("give an id");
    sandbox.okaeri(&["web", "revoke", "phone"]).success().prints("revoked Phone");
    sandbox.okaeri(&["web", "revoke", devices[1]["id"].as_str().unwrap()]).success();
    assert_eq!([&phone, &first, &second].map(|token| status_with(&server, token)), [401, 401, 200]);

    let unused = server.pairing_code(&[]);
    sandbox.okaeri(&["web", "revoke", "--all"]).success();
    assert_eq!(status_with(&server, &second), 401);
    assert_eq!(server.send_code(&unused).status, 401);
}

#[test]
fn a_damaged_device_file_lets_nobody_in_and_is_not_overwritten() {
    let sandbox = Sandbox::new();
    let server = WebServer::start(&sandbox);
    let token = server.pair("phone");
    let file = sandbox.write(sandbox.state_directory().join("web/devices.json"), "{\"devi");
    assert_eq!(status_with(&server, &token), 500);
    server.job.wait_for_text("devices.json is damaged");
    sandbox.okaeri(&["web", "pair"]).exits(2).warns("delete it, and pair again");
    assert_eq!(sandbox.read(file), "{\"devi");
}

#[test]
fn the_link_goes_to_where_the_page_is() {
    let sandbox = Sandbox::new();
    let output = sandbox.okaeri(&["web", "pair"]).success().warns("not being served");
    output.prints("http://127.0.0.1:7420/#pair=").prints("█");
    sandbox.okaeri(&["web", "pair", "--expires", "2h"]).exits(2).warns("1h at most");

    let server = WebServer::start(&sandbox);
    assert!(server.pairing_link(&[]).starts_with(&server.url("/#pair=")));
    sandbox.configure("web.url", "https://box.example.net/");
    assert!(server.pairing_link(&[]).starts_with("https://box.example.net/#pair="));

    let in_use = sandbox.okaeri(&["web", "--listen", &server.address]).exits(2);
    in_use.warns("cannot listen on").warns("--listen");
    sandbox.okaeri(&["web", "--listen", "box"]).exits(2).warns("an IP address and a port");
}

#[test]
fn pairing_again_replaces_the_device_and_two_of_a_kind_get_two_names() {
    let sandbox = Sandbox::new();
    let server = WebServer::start(&sandbox);
    let pair = |header: &str| {
        let body = format!(r#"{{"code": "{}"}}"#, server.pairing_code(&[]));
        let reply =
            server.request("/pair", &["-A", "iPhone", "--header", header, "--data-binary", &body]);
        reply.json()["token"].as_str().unwrap().to_owned()
    };
    let first = server.pair("mine");
    let second = pair(&bearer(&first));
    assert_eq!([&first, &second].map(|token| status_with(&server, token)), [401, 200]);
    sandbox.okaeri(&["web", "revoke", "mine"]).success();
    assert_eq!(status_with(&server, &second), 401);
    let (one, other) = (pair("Accept: */*"), pair("Accept: */*"));
    sandbox.okaeri(&["web", "revoke", "iPhone 2"]).success();
    assert_eq!([&one, &other].map(|token| status_with(&server, token)), [200, 401]);
}

#[test]
fn the_token_is_kept_in_a_cookie_only_over_https() {
    let sandbox = Sandbox::new();
    sandbox.configure("web.url", "https://box.example.net");
    let server = WebServer::start(&sandbox);
    let token = bearer(&server.pair("phone"));
    for (origin, is_kept) in [(server.url(""), false), ("https://box.example.net".into(), true)] {
        let reply = server
            .request("/pair/recall", &["-XPOST", "-H", &token, "-H", &format!("Origin: {origin}")]);
        assert_eq!((reply.status, reply.headers.contains("secure; httponly")), (200, is_kept));
    }
}

#[test]
fn a_mistake_in_the_set_up_is_named_by_check_and_by_pair() {
    let sandbox = Sandbox::new();
    let assert_named = |words: &str| {
        sandbox.okaeri(&["check"]).exits(1).prints(words);
        sandbox.okaeri(&["web", "pair"]).exits(2).warns(words);
    };
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    sandbox.configure("web.listen", format!("localhost:{}", taken.local_addr().unwrap().port()));
    assert_named("set `web.listen`");
    drop(taken);
    sandbox.okaeri(&["web", "pair"]).success();
    sandbox.okaeri(&["web", "pair", "--expires", "0"]).exits(2).warns("never be valid");
    sandbox.configure("web.url", "box.example.net");
    assert_named("starts with https://");
}
