//! Access ends when it is revoked, and not otherwise.

use okaeri_lab::browser::Browser;
use okaeri_lab::proxy::Proxy;
use okaeri_lab::scenes::recorded;
use okaeri_lab::web::WebServer;
use okaeri_lab::{Signal, wait_until};

use super::{phone, wait_for_cards};

fn whole_text(browser: &Browser) -> String {
    browser.evaluate("document.documentElement.textContent").to_string()
}

#[test]
fn a_revoke_clears_every_tab_and_a_new_pairing_reaches_them_all() {
    let (sandbox, _) = recorded(["wombat"]);
    sandbox.write("git/platypus/.git/HEAD", "");
    let server = WebServer::start(&sandbox);
    let browser = phone(&server);
    browser.tap(".answer");
    browser.wait_for_text("#turns", "apple");
    let first = browser.new_tab();
    browser.open(&server.url("/"));
    browser.tap("#new");
    browser.wait_for_text("#repositories", "platypus");
    sandbox.okaeri(&["web", "revoke", "phone"]).success();
    browser.wait_for_text("#pairing", "no longer paired");
    let assert_is_empty = || {
        let text = whole_text(&browser);
        assert!(
            !["wombat", "platypus", "apple", "·"].iter().any(|word| text.contains(word)),
            "{text}"
        );
    };
    assert_is_empty();
    browser.go_to_tab(first);
    assert_is_empty();

    let first = browser.new_tab();
    browser.open(&server.pairing_link(&[]));
    wait_for_cards(&browser, "idle", &["wombat"]);
    browser.go_to_tab(first);
    wait_for_cards(&browser, "idle", &["wombat"]);
}

#[test]
fn two_servers_behind_one_proxy_stay_paired_even_if_the_browser_drops_its_storage() {
    let origin = Proxy::free_origin("https");
    let (one, other) = (recorded(["one"]).0, recorded(["other"]).0);
    one.configure("web.url", format!("{origin}/a"));
    other.configure("web.url", format!("{origin}/b"));
    let servers = [WebServer::start(&one), WebServer::start(&other)];
    let locations =
        Proxy::location("/a", &servers[0], "") + &Proxy::location("/b", &servers[1], "");
    let _proxy = Proxy::start(&one, &origin, &locations);
    let browser = Browser::start();
    for (server, name) in servers.iter().zip(["one", "other"]) {
        // Without the last slash, as a person would type it.
        browser.open(&server.pairing_link(&[]).replace("/#", "#"));
        wait_for_cards(&browser, "idle", &[name]);
    }
    for loses_storage in [false, true] {
        for (path, name) in [("/a/", "one"), ("/b/", "other")] {
            browser.open(&format!("{origin}{path}"));
            wait_for_cards(&browser, "idle", &[name]);
            if loses_storage {
                browser.evaluate("localStorage.clear()");
                browser.reload();
                wait_for_cards(&browser, "idle", &[name]);
            }
        }
    }
}

#[test]
fn what_a_proxy_answers_is_named_and_costs_neither_the_pairing_nor_the_kept_page() {
    let (sandbox, _) = recorded(["app"]);
    let origin = Proxy::free_origin("http");
    let server = WebServer::start(&sandbox);
    let troubles = [
        ("json", r#"return 401 '{"error": "no", "revoked": true}';"#, "HTTP 401"),
        ("down", "return 502 '{}';", "cannot reach okaeri"),
        ("login", "return 302 /login;", "a redirect"),
        ("works", "return 200 'Back soon';", "HTTP 200"),
        ("strip", "set $token '';", "`Authorization` header"),
    ];
    let rules = troubles
        .map(|(name, rule, _)| format!("if (-f {}) {{ {rule} }}", sandbox.path(name).display()));
    let rules = format!(
        "set $token $http_authorization; {} proxy_set_header Authorization $token;",
        rules.concat()
    );
    let _proxy = Proxy::start(
        &sandbox,
        &origin,
        &format!("location / {{ {rules} proxy_pass {}; }}", server.url("")),
    );
    let browser = Browser::start();
    browser.open(&format!("{origin}/#pair={}", server.pairing_code(&[])));
    browser.wait_for_text("#pairing-error", "set web.url");

    sandbox.configure("web.url", origin.as_str());
    let (link, address) = (server.pairing_link(&[]), server.address.clone());
    browser.evaluate("navigator.serviceWorker.ready.then(() => true)");
    server.job.stop(Signal::TERM);
    browser.open("about:blank");
    browser.open(&link);
    browser.wait_for_text("#offline", "cannot reach okaeri");
    let _server = WebServer::start_at(&sandbox, &address);
    wait_for_cards(&browser, "idle", &["app"]);

    for (name, _, words) in troubles {
        let switch = sandbox.write(name, "");
        browser.wait_for_text("#offline", &words.replace('`', ""));
        browser.evaluate("fetch('app.js').then(() => 0, () => 0)");
        std::fs::remove_file(switch).unwrap();
        wait_until("the page to be back", || browser.texts("#offline").is_empty());
    }
    let kept = browser.evaluate("caches.match('app.js').then(file => file.text())");
    assert!(kept.to_string().contains("openAddress"), "{kept}");
    wait_for_cards(&browser, "idle", &["app"]);
}
