use serde_json::json;

use super::{Candidate, Screen, Shown};

const BANNER: &str = " Welcome to the agent, which can explain its own features\n";
const FOOTER: &str = "\n────────\n>\n────────\n~/git/a-project-with-a-long-name (main)\n1.2%/128k";
const POLITE: &str = "Let me know if there is anything else that I can do for you.";

fn stored(id: &str, messages: &[&str]) -> Candidate {
    let lines: Vec<_> = messages.iter().map(|text| json!({"text": text}).to_string()).collect();
    Candidate::from_json(id.into(), &lines.join("\n"), "text")
}

fn identify(body: &str, candidates: &[Candidate], known: Option<&str>) -> Shown {
    Screen::new(&format!("{body}{FOOTER}")).identify(candidates, known)
}

fn one(id: &str) -> Shown {
    Shown::One(id.into())
}

fn unclear(ids: &[&str]) -> Shown {
    Shown::Unclear(ids.iter().map(|&id| id.into()).collect())
}

#[test]
fn markdown_wrapping_and_japanese_are_seen_through() {
    let japanese =
        "設定ファイルを確認しました。問題は見つかりませんでしたので、作業を続けてください。";
    let candidates = [
        stored("md", &["sum up", "## Done\n\n- **Renamed** `old_name`\n- Ran the \"whole\" suite"]),
        stored("ja", &["確認して", japanese]),
    ];
    let markdown =
        format!("{BANNER}> sum up\nDone\n• Renamed old_name\n• Ran the \"wh\nole\" suite");
    assert_eq!(identify(&markdown, &candidates, None), one("md"));
    let wrapped = format!("{BANNER}✨ 確認して\n● {}", japanese.replace("ません", "ま\n  せん"));
    assert_eq!(identify(&wrapped, &candidates, None), one("ja"));
}

#[test]
fn identical_endings_are_a_doubt_unless_the_pane_was_tied_and_shows_more_of_its_own() {
    let candidates =
        [stored("a", &["fix the build", POLITE]), stored("b", &["add a test", POLITE])];
    let screen = format!("{BANNER}fix the build\n{POLITE}");
    assert_eq!(identify(&screen, &candidates, None), unclear(&["a", "b"]));
    assert_eq!(identify(&screen, &candidates, Some("a")), one("a"));
    assert_eq!(identify(&screen, &candidates, Some("b")), unclear(&["a", "b"]));

    let twins = [stored("a", &["fix the build", POLITE]), stored("b", &["fix the build", POLITE])];
    assert_eq!(identify(&screen, &twins, Some("a")), unclear(&["a", "b"]));
}

#[test]
fn an_ending_that_is_drawn_differently_does_not_hand_the_pane_to_another() {
    let link = "It is all in [the manual](https://example.org/manual/chapter-one).";
    let candidates =
        [stored("a", &["go on", POLITE, "where?", link]), stored("b", &["go on", POLITE])];
    let screen = format!("{BANNER}go on\n{POLITE}\nwhere?\nIt is all in the manual.");
    assert_eq!(identify(&screen, &candidates, None), unclear(&["a", "b"]));
}

#[test]
fn a_reply_that_is_pasted_into_another_pane_is_no_tie() {
    let candidates = [stored("a", &["fix the build", POLITE])];
    assert_eq!(identify(&format!("{BANNER}> {POLITE}"), &candidates, None), unclear(&["a"]));
}

#[test]
fn a_reply_that_fills_the_screen_needs_no_prompt() {
    let lines: Vec<_> = (0..60).map(|n| format!("This is step number {n} of the plan.")).collect();
    let candidates = [stored("a", &["plan", &lines.join("\n"), "ok"])];
    assert_eq!(identify(&lines[40..].join("\n"), &candidates, None), one("a"));

    let scrolled_up = lines[10..30].join("\n");
    assert_eq!(identify(&scrolled_up, &candidates, Some("a")), one("a"));
    assert_eq!(identify(&scrolled_up, &candidates, None), unclear(&["a"]));
}

#[test]
fn a_tie_does_not_outlast_a_cleared_screen_or_a_switch() {
    let old = || stored("old", &["where am I?", "~/git/a-project-with-a-long-name (main)", POLITE]);
    assert_eq!(identify(BANNER, &[old()], Some("old")), unclear(&["old"]));

    let reply = "The parser now accepts a comma at the end of a list.";
    let candidates = [old(), stored("new", &["allow commas", reply])];
    let screen = format!("{BANNER}allow commas\n{reply}");
    assert_eq!(identify(&screen, &candidates, Some("old")), one("new"));
}

/// Conversations are made of a few sentences, so that they often share lines and endings.
#[test]
fn with_shared_sentences_the_answer_is_right_or_a_doubt() {
    let mut random = fastrand::Rng::with_seed(13);
    let sentence =
        |n: u8| format!("Sentence {n} says much the same as all of the others, {n} times.");
    let mut tied = 0;
    for _ in 0..1000 {
        let conversations: Vec<Vec<_>> = (0..3)
            .map(|_| (0..random.usize(2..8)).map(|_| sentence(random.u8(..12))).collect())
            .collect();
        let candidates: Vec<_> = (conversations.iter().enumerate())
            .map(|(id, all)| stored(&id.to_string(), &Vec::from_iter(all.iter().map(|s| &**s))))
            .collect();
        let start = random.usize(..conversations[0].len());
        let end = random.usize(start + 1..=conversations[0].len());
        let known = random.choice([None, Some("0"), Some("1")]).unwrap();
        if let Shown::One(id) =
            identify(&conversations[0][start..end].join("\n"), &candidates, known)
        {
            assert_eq!(id, "0", "{conversations:#?} {start}..{end} {known:?}");
            tied += 1;
        }
    }
    assert!(tied > 50, "only {tied} were tied");
}
