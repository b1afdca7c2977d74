//! `peek`, `search` and `send`, in a session whose one prompt so far was `apple`.

use okaeri_lab::Pane;
use okaeri_lab::other_agents::{Installed, MARK, answer_to};

use crate::real_other_agents::{adopt, conversation, snapshot_until};

/// Adds the prompts `RUNfig` and `grape`.
pub fn is_read_and_prompted(agent: &Installed, pane: &Pane) {
    let sandbox = agent.sandbox;
    let peek = || sandbox.okaeri_in_login(&["peek", "app"]).success();
    assert_eq!(peek().stdout.trim(), answer_to("apple"));
    // OpenCode's conversations are in a database, which is not searched.
    if agent.build.name != "opencode" {
        let hits = sandbox.okaeri(&["search", "--json", "mark-apple"]).success().json();
        assert_eq!(hits["total"], 1, "{hits}");
        assert_eq!(hits["hits"][0]["conversation"], conversation(&adopt(sandbox, "app")));
        assert_eq!(hits["hits"][0]["speaker"], "user");
    }

    let send = || sandbox.okaeri(&["send", "app", &format!("{MARK}grape")]);
    agent.bring_up_question(pane, "fig");
    snapshot_until(sandbox, "app", |row| row["activity"] == "asking");
    peek().prints("touch RUNfig");
    send().exits(1).says("waiting for an answer");
    agent.allow_once(pane);
    agent.wait_for_answer(pane, "RUNfig");
    adopt(sandbox, "app");

    let menu = agent.open_menu(pane);
    send().exits(1).says("not at its prompt");
    agent.press_until_gone(pane, "Escape", menu);
    agent.wait_until_ready(pane);

    pane.type_text("half a thought");
    pane.wait_for_text("half a thought");
    send().exits(1).says("half-typed");
    agent.press_until_gone(pane, "C-u", "half a thought");
    let waited = sandbox.okaeri(&["send", "app", "--wait", &format!("{MARK}grape")]).success();
    assert_eq!(waited.stdout.trim(), answer_to("grape"));
    assert_eq!(agent.last_turn().prompts, ["apple", "RUNfig", "grape"]);
}
