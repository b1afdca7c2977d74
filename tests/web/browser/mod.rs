//! The page, used as a person would use it on a phone.

mod access;
mod cards;

use okaeri_lab::browser::{Browser, WIDTH};
use okaeri_lab::programs::NEWEST_CLAUDE;
use okaeri_lab::scenes::{assert_remembers, converse};
use okaeri_lab::showcase::add_answer;
use okaeri_lab::web::WebServer;
use okaeri_lab::{Sandbox, Signal, Value, json, wait_for, wait_until};

/// A paired phone with the page open.
fn phone(server: &WebServer) -> Browser {
    let browser = Browser::start();
    browser.open(&server.pairing_link(&["--name", "phone"]));
    browser.wait_for_text("#new", "New session");
    browser
}

fn button(label: &str) -> String {
    format!("button[aria-label={}]", json!(label))
}

#[track_caller]
fn wait_for_cards(browser: &Browser, group: &str, names: &[&str]) {
    wait_until(&format!("{names:?} in {group}"), || {
        let mut shown = browser.texts(&format!("#{group} h3"));
        shown.sort();
        shown == names
    });
}

#[test]
fn real_claude_is_woken_and_started_from_a_phone_and_comes_back_after_a_boot() {
    let sandbox = Sandbox::with_claude(NEWEST_CLAUDE);
    converse(&sandbox, "app");
    sandbox.okaeri(&["park", "app"]).success();
    sandbox.run(sandbox.command("git").arg("init").arg(sandbox.project("shop"))).success();
    sandbox.configure("web.may_trust", true);
    // The address has to be the same after the boot, so a free one is found first.
    let server = WebServer::start(&sandbox);
    let link = server.pairing_link(&[]);
    sandbox.configure("web.listen", server.address.as_str());
    server.job.stop(Signal::TERM);
    sandbox.watch().wait_for_text("listening on");

    let browser = Browser::start();
    browser.open(&link);
    browser.wait_for_text("#parked .card", "turns=1 seen=[apple]");
    assert_eq!(browser.evaluate("[innerWidth, innerHeight, location.hash]"), json!([390, 844, ""]));
    assert!(browser.texts("#last-boot").is_empty());
    browser.tap(&button("Wake app"));
    browser.wait_for_text(".task.good", "app resumed");
    wait_for_cards(&browser, "idle", &["app"]);
    assert_remembers(&sandbox.pane("app"));
    browser.wait_for_text("#idle .card", "turns=2 seen=[apple|banana]");

    browser.tap("#new");
    browser.type_into("#repository-filter", "SHO");
    browser.wait_for_text("#repositories", "Not trusted yet");
    browser.tap("#repositories button");
    browser.tap(".linked-to [data-action=trust]");
    browser.wait_for_text("#confirm-dialog", "Trust this folder?");
    browser.tap("#confirm-yes");
    browser.wait_for_text(".task.good", "is trusted");
    assert!(browser.texts(".task.bad").is_empty());
    let is_shop = |row: &Value| row["cwd"] == sandbox.project("shop").to_str().unwrap();
    let shop = sandbox.status().rows().into_iter().find(is_shop).unwrap();
    let shop = shop["name"].as_str().unwrap();
    sandbox.pane(shop).ask("apple");
    sandbox.snapshot();

    sandbox.cut_power();
    browser.wait_for_text("#offline", "cannot be reached");
    browser.wait_for_text("#reboot", "Not known");
    assert!(browser.texts(".card button:enabled").is_empty());

    sandbox.boot();
    sandbox.watch();
    browser.wait_for_text("#last-boot", "2 of 2 came back");
    wait_for_cards(&browser, "idle", &["app", shop]);
    assert!(browser.texts("#offline, #pairing").is_empty());
    assert_eq!(sandbox.pane("app").ask("cherry"), "turns=3 seen=[apple|banana|cherry]");
    assert_remembers(&sandbox.pane(shop));
    assert_eq!(browser.console(), [Value::Null; 0]);
}

#[test]
fn names_and_answers_stay_text_and_fit_the_screen() {
    const MARKUP: &str = "<img src=x onerror=alert(1)>";
    let japanese = "家計簿アプリの月別グラフとカテゴリ別の内訳を作り直すための作業";
    let unbroken = "x".repeat(120);
    let sandbox = Sandbox::new();
    sandbox.switch("network-up", "");
    for name in [MARKUP, japanese, &unbroken] {
        converse(&sandbox, name);
    }
    sandbox.write(sandbox.project(MARKUP).join(".git/HEAD"), "");
    add_answer(&sandbox, MARKUP, &format!("<script>alert(2)</script> `{MARKUP}` {unbroken}"));
    sandbox.snapshot();
    let server = WebServer::start(&sandbox);
    let browser = Browser::start();
    browser.open(&server.pairing_link(&[]));

    wait_for_cards(&browser, "idle", &[MARKUP, &unbroken, japanese]);
    browser.wait_for_text(".facts", &format!("~/git/{MARKUP}"));
    browser.wait_for_text(".answer", "<script>alert(2)</script>");
    let bridge = sandbox.pane(MARKUP).agent().entry["bridgeSessionId"].clone();
    let link = format!("a[href='https://claude.ai/code/{}']", bridge.as_str().unwrap());
    assert_eq!(browser.texts(&link), ["Open in Claude"]);
    browser.tap("#new");
    browser.wait_for_text("#repositories", MARKUP);
    browser.tap("#picker form button");

    browser.tap(&button(&format!("Stop {MARKUP}")));
    browser.wait_for_text("#confirm", &format!("Stop {MARKUP}?"));
    browser.tap("#confirm [value=no]");
    // Parking is a later request, so a stop would have come first.
    browser.tap(&button(&format!("Park {japanese}")));
    wait_for_cards(&browser, "parked", &[japanese]);
    assert_eq!(sandbox.status().row(MARKUP)["state"], "running");
    browser.tap(&button(&format!("Stop {MARKUP}")));
    browser.tap("#confirm-yes");
    browser.wait_for_text(".task.good", &format!("{MARKUP} is stopped"));
    assert_eq!(sandbox.status().row(MARKUP)["state"], "closed");

    assert_eq!(browser.evaluate("document.querySelectorAll('body img, body script').length"), 1);
    assert_eq!(browser.evaluate("document.documentElement.scrollWidth"), WIDTH);
    let background = || browser.evaluate("getComputedStyle(document.documentElement).background");
    browser.set_colour_scheme("light");
    let light = background();
    browser.set_colour_scheme("dark");
    assert_ne!(background(), light);
    assert_eq!(browser.console(), [Value::Null; 0]);
}

#[test]
fn a_device_is_paired_by_hand_sees_a_failure_and_is_revoked() {
    let sandbox = Sandbox::new();
    let by_hand = ["env", "SHOP_TOKEN=made-up-0123456789", "claude"];
    let pane = sandbox.tmux().open("api", &sandbox.project("api"), &by_hand);
    pane.agent();
    pane.ask("apple");
    converse(&sandbox, "blog");
    sandbox.snapshot();
    sandbox.reboot();
    sandbox.switch("blog/die", "out of cheese");
    sandbox.restore().exits(1);
    let server = WebServer::start(&sandbox);
    let browser = Browser::start();
    browser.open(&server.url("/"));
    browser.type_into("#code", "AAAA");
    browser.tap("#pairing button");
    browser.wait_for_text("#pairing-error", "wrong, used or expired");
    browser.type_into("#code", &server.pairing_code(&["--name", "phone"]).to_lowercase());
    browser.tap("#pairing button");

    browser.wait_for_text("#last-boot", "1 of 2 came back");
    assert_eq!(browser.texts("h3"), ["api", "blog"]);
    browser.wait_for_text("#needs_you .problem", "out of cheese");
    browser.wait_for_text("#needs_you .problem", "Fix: ");
    browser.wait_for_text("#needs_you .problem", "SHOP_TOKEN");
    let api = sandbox.status().row("api");
    browser.open(&server.url(&format!("/#session={}", api["id"].as_str().unwrap())));
    browser.wait_for_text(".linked-to h3", "api");

    browser.tap(&button("Restore blog"));
    browser.wait_for_text(".task.bad", "out of cheese");
    browser.reload();
    browser.tap(".task.bad button");
    browser.tap(&button("Dismiss api"));
    sandbox.switch_off("blog/die");
    sandbox.switch("blog/slow-start", "2");
    let seen = "new MutationObserver(() => window.seen += document.body.innerText)";
    browser.evaluate(&format!("{seen}.observe(document.body, {{subtree: true, childList: true}})"));
    browser.tap(&button("Restore blog"));
    browser.wait_for_text(".task.good", "blog resumed");
    assert_eq!(browser.evaluate("window.seen.includes('Restoring blog…')"), true);

    // From the home screen, the page opens while the server is down.
    let manifest = browser.devtools("Page.getAppManifest", json!({}));
    assert_eq!(manifest["errors"], json!([]));
    let obstacles = browser.devtools("Page.getInstallabilityErrors", json!({}));
    assert_eq!(obstacles["installabilityErrors"], json!([]));
    browser.evaluate("navigator.serviceWorker.ready.then(() => true)");
    let address = server.address.clone();
    server.job.stop(Signal::KILL);
    browser.reload();
    browser.wait_for_text("#offline", "cannot be reached");
    let _server = WebServer::start_at(&sandbox, &address);
    wait_for_cards(&browser, "idle", &["api", "blog"]);

    sandbox.okaeri(&["web", "revoke", "phone"]).success();
    add_answer(&sandbox, "api", "a secret");
    sandbox.okaeri(&["park", "api"]).success();
    let page =
        wait_for("the pairing form", || browser.texts("body:has(#pairing:not([hidden]))").pop());
    assert!(page.contains("no longer paired") && !page.contains("blog"), "{page}");
    assert_eq!(browser.evaluate("window.document.body.textContent.includes('a secret')"), false);
    assert_eq!(browser.console(), [Value::Null; 0]);
}
