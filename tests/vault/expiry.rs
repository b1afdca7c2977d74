//! `vault.keep_earlier`, and the size that `check` shows.

use okaeri_lab::scenes::recorded;

use crate::vault::scenes::{self, backdate};

#[test]
fn earlier_conversations_expire_only_if_asked_and_the_current_one_never() {
    let (sandbox, [first]) = recorded(["app"]);
    let [recent, last, current] = [(); 3].map(|()| {
        let id = sandbox.pane("app").clear();
        sandbox.pane("app").ask("banana");
        sandbox.snapshot();
        id
    });
    // Once it is closed, nothing renews the times of the current one.
    sandbox.okaeri(&["stop", "app"]).success();
    let ages = [(&first, 400), (&recent, 20), (&last, 400), (&current, 400)];
    for (id, days) in ages {
        backdate(&sandbox.transcript(id), days);
        backdate(&scenes::directory(&sandbox, id).join("0.jsonl"), days);
    }
    let kept = || {
        scenes::snapshot_a_day_later(&sandbox);
        ages.map(|(id, _)| scenes::directory(&sandbox, id).exists())
    };
    assert_eq!(kept(), [true; 4]);
    sandbox.configure("vault.keep_earlier", "30d");
    assert_eq!(kept(), [false, true, false, true]);
    assert!(sandbox.read(sandbox.transcript(&first)).contains("apple"));

    sandbox.okaeri(&["restore", "app"]).success();
    assert_eq!(kept(), [false, true, false, true]);
}

#[test]
fn check_gives_the_size_of_the_vault() {
    let (sandbox, ids) = recorded(["one", "two"]);
    let size: u64 = ids.iter().map(|id| sandbox.transcript(id).metadata().unwrap().len()).sum();
    assert_eq!(sandbox.okaeri(&["check", "--json"]).json()["vault_bytes"], size);
    sandbox.okaeri(&["check"]).prints("vault holds");
}
