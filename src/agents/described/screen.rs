//! Reads the texts of a description off a pane.

use crate::agents::description::Description;
use crate::model::Activity;

/// An agent says what it is doing near its input line. Further up, a conversation may quote it.
const STATUS_LINES: usize = 15;

/// A pane's text without blank lines or the blanks at the end of a line. Every line has a newline
/// before and after it, so that a description can ask for a whole line.
pub struct Screen<'a> {
    description: &'a Description,
    pub text: String,
}

impl<'a> Screen<'a> {
    pub fn new(description: &'a Description, captured: &str) -> Self {
        let lines = captured.lines().map(str::trim_end).filter(|line| !line.is_empty());
        let text = lines.fold(String::from("\n"), |text, line| text + line + "\n");
        Self { description, text }
    }

    /// The first of these texts that is on the screen.
    pub fn find<'t>(&self, texts: &'t [String]) -> Option<&'t str> {
        texts.iter().map(String::as_str).find(|text| self.text.contains(text))
    }

    /// The first of these texts that is in the last lines.
    pub fn find_in_status<'t>(&self, texts: &'t [String]) -> Option<&'t str> {
        texts.iter().map(String::as_str).find(|text| self.last_lines(STATUS_LINES).contains(text))
    }

    pub fn last_lines(&self, count: usize) -> &str {
        let start = self.text.rmatch_indices('\n').nth(count).map_or(0, |(at, _)| at);
        &self.text[start..]
    }

    /// Nothing if it shows none of the texts that tell.
    pub fn activity(&self) -> Option<Activity> {
        let Description { asking, busy, ready, .. } = self.description;
        if self.find_in_status(asking).is_some() {
            Some(Activity::Asking)
        } else if self.find_in_status(busy).is_some() {
            Some(Activity::Busy)
        } else {
            self.find(ready).map(|_| Activity::Idle)
        }
    }

    /// Whether it says that the conversation has had no prompt.
    pub fn is_empty(&self) -> bool {
        self.activity() == Some(Activity::Idle)
            && self.find_in_status(&self.description.empty).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_question_outranks_a_turn_which_outranks_the_prompt_and_old_lines_do_not_count() {
        let description =
            Description::shipped("ready = [\"\\n>\\n\"]\nbusy = ['Working']\nasking = ['Allow?']");
        let activity = |text: &str| Screen::new(&description, text).activity();
        assert_eq!(activity(">  \n\n"), Some(Activity::Idle));
        assert_eq!(activity("Working\n>"), Some(Activity::Busy));
        assert_eq!(activity("Allow?\nWorking\n>"), Some(Activity::Asking));
        assert_eq!(activity(&format!("Working\n{}>", "text\n".repeat(20))), Some(Activity::Idle));
        assert_eq!(activity("> half a prompt"), None);
    }
}
