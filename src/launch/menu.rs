//! Answers the "Resume from summary" menu, by its text: the order of its lines may change.

use std::cmp::Ordering;
use std::time::Duration;

use crate::agents::{Agent, ResumeMenu};
use crate::config::MenuChoice;
use crate::host::wait;
use crate::model::PaneId;
use crate::tmux::Tmux;

/// Says what was chosen, if the menu was there and the config allows an answer.
pub fn answer(agent: &dyn Agent, choice: MenuChoice, tmux: &Tmux, pane: &PaneId) -> Option<String> {
    let menu = agent.description().resume_menu.as_ref()?;
    let wanted = match choice {
        MenuChoice::Full => &menu.full,
        MenuChoice::Summary => &menu.summary,
        MenuChoice::Ask => return None,
    };
    let distance = || lines_to(wanted, menu, &tmux.screen(pane).ok()?);
    for _ in 0..6 {
        let before = distance()?;
        let key = match before.cmp(&0) {
            Ordering::Less => "Up",
            Ordering::Equal => "Enter",
            Ordering::Greater => "Down",
        };
        tmux.press(pane, key).ok()?;
        // A key that has not been seen to work may still arrive, so no other may follow it.
        if !wait::until(Duration::from_secs(5), || distance() != Some(before)) {
            return None;
        }
        if before == 0 {
            return Some(format!("chose \"{wanted}\""));
        }
    }
    None
}

/// How far below the cursor the wanted option is.
fn lines_to(wanted: &str, menu: &ResumeMenu, screen: &str) -> Option<isize> {
    let lines: Vec<_> = screen.lines().collect();
    let last = |text: &str| lines.iter().rposition(|line| line.contains(text));
    let (full, summary) = (last(&menu.full)?, last(&menu.summary)?);
    // The last cursor on the screen is the live one: an earlier one is part of the conversation.
    let cursor = last(&menu.cursor)?;
    let together = full != summary && cursor.abs_diff(full) <= 4 && cursor.abs_diff(summary) <= 4;
    let on_an_option = lines[cursor]
        .split(&menu.cursor)
        .nth(1)?
        .trim_start()
        .starts_with(|c: char| c.is_ascii_digit());
    (together && on_an_option).then_some(last(wanted)? as isize - cursor as isize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_menu_that_is_only_quoted_is_not_answered() {
        let menu = ResumeMenu {
            full: "Resume full".into(),
            summary: "Resume from".into(),
            cursor: "❯".into(),
        };
        let screen = "❯ hello\n  1. Resume full\n  2. Don't ask\n❯ 3. Resume from\n";
        assert_eq!(lines_to(&menu.full, &menu, screen), Some(-2));
        assert_eq!(lines_to(&menu.full, &menu, &format!("{screen}\n❯ \n")), None);
    }
}
