//! What the server refuses.

use std::io::{Read, Write};
use std::net::TcpStream;

use okaeri_lab::Sandbox;
use okaeri_lab::scenes::recorded;
use okaeri_lab::web::{WebServer, bearer};

#[test]
fn nothing_under_api_answers_without_a_token() {
    let (sandbox, _) = recorded(["app"]);
    let server = WebServer::start(&sandbox);
    let (token, revoked) = (server.pair("phone"), server.pair("lost"));
    sandbox.okaeri(&["web", "revoke", "lost"]).success();
    let id = sandbox.status().row("app")["id"].as_str().unwrap().to_owned();
    let stop = format!("/api/sessions/{id}/stop");
    let in_query = format!("/api/sessions?token={token}");

    let wrong = [
        "X-Forwarded-For: 127.0.0.1".into(),
        "Authorization: Bearer".into(),
        bearer(&token[1..]),
        bearer(&revoked),
        format!("Cookie: token={token}"),
    ];
    for header in &wrong {
        for (method, path) in [
            ("GET", "/api/sessions"),
            ("GET", &in_query),
            ("GET", "/api/repositories"),
            ("GET", "/api/unknown"),
            ("OPTIONS", "/api/sessions"),
            ("POST", "/api/repositories/0/start"),
            ("POST", &stop),
        ] {
            let reply = server.request(path, &["--request", method, "--header", header]);
            assert_eq!(reply.status, 401, "{method} {path} with {header}");
            assert!(!reply.body.contains(&id));
        }
    }
    for path in ["//api/sessions", "/./api/sessions", "/%61pi/sessions", "/../etc/passwd"] {
        assert_eq!(server.request(path, &[]).status, 404, "{path}");
    }
    assert_eq!(server.request(&stop, &["--header", &bearer(&token)]).status, 405);
    assert!(server.request("/api/sessions", &["--header", &bearer(&token)]).body.contains(&id));
    assert_eq!(sandbox.status().row("app")["state"], "running");
}

#[test]
fn a_foreign_host_or_origin_is_refused_even_with_a_token() {
    let sandbox = Sandbox::new();
    sandbox.configure("web.url", "https://box.example.net");
    let server = WebServer::start(&sandbox);
    let token = bearer(&server.pair("phone"));
    let own_origin = format!("Origin: {}", server.url(""));
    for (header, status) in [
        ("Host: other.example", 403),
        ("Host: localhost.other.example", 403),
        ("Host:", 403),
        ("Origin: https://other.example", 403),
        ("Origin: http://127.0.0.1:1", 403),
        ("Origin: null", 403),
        ("Host: localhost:9000", 200),
        ("Host: box.example.net", 200),
        ("Origin: https://box.example.net", 200),
        (&own_origin, 200),
    ] {
        for path in ["/", "/api/repositories"] {
            let status = if path == "/" && header.starts_with("Origin") { 200 } else { status };
            let reply = server.request(path, &["--header", &token, "--header", header]);
            assert_eq!(reply.status, status, "{path} with {header}");
            assert!(reply.headers.contains("content-security-policy: default-src 'none';"));
            assert!(
                !reply.headers.contains("unsafe-") && !reply.headers.contains("access-control")
            );
        }
    }

    let code = server.pairing_code(&[]);
    let body = format!(r#"{{"code": "{code}"}}"#);
    let foreign = ["--header", "Origin: https://other.example", "--data-binary", &body];
    assert_eq!(server.request("/pair", &foreign).status, 403);
    assert_eq!(server.send_code(&code).status, 200);
}

#[test]
fn an_oversized_request_is_refused() {
    let sandbox = Sandbox::new();
    let server = WebServer::start(&sandbox);
    let token = bearer(&server.pair("phone"));
    let body = "x".repeat(1025);
    for path in ["/pair", "/api/sessions/0/stop"] {
        for framing in ["Accept: */*", "Transfer-Encoding: chunked"] {
            let options = ["--header", &token, "--header", framing, "--data-binary", &body];
            assert_eq!(server.request(path, &options).status, 413, "{path} with {framing}");
        }
    }
    assert_eq!(server.request("/pair", &["--data-binary", &body[1..]]).status, 400);

    // The answer comes although the body never does.
    let mut stream = TcpStream::connect(&server.address).unwrap();
    let head = "POST /pair HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000000000\r\n\r\n";
    stream.write_all(head.as_bytes()).unwrap();
    let mut status = [0; 12];
    stream.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 413");

    // The connection may be reset before the refusal has been read.
    let header = format!("X-Padding: {}", "x".repeat(100_000));
    assert!([431, 0].contains(&server.request("/", &["--header", &header]).status));
    assert_eq!(server.request("/", &[]).status, 200);
}

#[test]
fn a_strangers_guesses_do_not_keep_the_owner_out() {
    let sandbox = Sandbox::new();
    let server = WebServer::start(&sandbox);
    // curl makes a request for each number in the brackets, on one connection.
    let guesses = server.request("/pair?[1-100]", &["--data-binary", r#"{"code": "A"}"#]);
    let wrong_tokens = server.request("/api/sessions?[1-200]", &["--header", &bearer("wrong")]);
    for reply in [guesses, wrong_tokens] {
        assert!(reply.status == 401 && !reply.body.contains("HTTP/1.1 429"));
    }
    let token = bearer(&server.pair("phone"));
    assert_eq!(server.request("/api/repositories", &["--header", &token]).status, 200);
    let actions = server.request("/api/sessions/[1-60]/explode", &["--header", &token, "-XPOST"]);
    assert_eq!(actions.status, 404);
    assert!(actions.body.contains("HTTP/1.1 429"));
}

#[test]
fn silent_connections_make_room_for_the_owner() {
    let sandbox = Sandbox::new();
    let server = WebServer::start(&sandbox);
    let mut silent: Vec<_> =
        (0..300).map(|_| TcpStream::connect(&server.address).unwrap()).collect();
    let token = bearer(&server.pair("phone"));
    assert_eq!(server.request("/api/repositories", &["--header", &token]).status, 200);
    for index in [0, 299] {
        silent[index].read_to_end(&mut Vec::new()).unwrap();
    }
}

#[test]
fn plain_http_beyond_loopback_gets_a_warning() {
    let sandbox = Sandbox::new();
    assert!(!WebServer::start_at(&sandbox, "localhost:0").job.stderr().contains("plain HTTP"));
    assert!(WebServer::start_at(&sandbox, "0.0.0.0:0").job.stderr().contains("plain HTTP"));
}
