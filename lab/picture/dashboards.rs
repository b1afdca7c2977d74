//! `okaeri top` and `okaeri web`, as they show a sandbox.

use okaeri_lab::Sandbox;
use okaeri_lab::browser::Browser;
use okaeri_lab::web::WebServer;

/// What the terminal shows, with its colours.
pub fn top(sandbox: &Sandbox) -> String {
    let terminal = sandbox.tmux_named("terminal");
    let how = ["new-session", "-x", "84", "-y", "21"];
    let pane = terminal.new_pane(&how, sandbox.home(), &["okaeri", "top"]);
    pane.wait_for_text("q quit");
    let screen = terminal.run(&["capture-pane", "-e", "-N", "-p", "-t", &pane.id]);
    terminal.kill_server();
    screen
}

/// The phone's screen as a PNG, light and dark.
pub fn web(sandbox: &Sandbox) -> [Vec<u8>; 2] {
    let server = WebServer::start(sandbox);
    let browser = Browser::start();
    browser.open(&server.pairing_link(&[]));
    ["light", "dark"].map(|scheme| {
        browser.set_colour_scheme(scheme);
        browser.wait_for_text("#reboot strong", "to reboot");
        // The name of the machine that makes the picture is not for the docs.
        browser.evaluate("Object.defineProperty(Object.assign(document.querySelector('#host'), {textContent: 'server'}), 'textContent', {configurable: true, set() {}}) && 0");
        browser.screenshot()
    })
}
