//! What a restore would do.

use anyhow::Result;

use super::open_in;
use crate::keeper::launch::environment;
use crate::keeper::launch::recipe::Recipe;
use crate::keeper::{Keeper, Selection};
use crate::model::Record;
use crate::model::plan::{self, Step};

/// One line of `restore --dry-run`.
pub struct Intent {
    pub record: Record,
    pub action: &'static str,
    pub reason: Option<String>,
    pub command: Option<String>,
}

impl Keeper {
    pub fn intentions(&self, selection: &Selection) -> Result<Vec<Intent>> {
        let mut survey = self.preview(self.store.read()?)?;
        let ids = self.select(selection, &mut survey.ledger, &survey.look, &mut Vec::new())?;
        let mut records: Vec<_> =
            ids.iter().filter_map(|id| survey.ledger.get(id)).cloned().collect();
        records.iter_mut().for_each(|record| selection.redirect(record));
        let env = environment::of_login(environment::of_caller());
        let intend = |(record, step): (Record, Step)| {
            let (action, reason) = match (step, Recipe::new(&record, &env)) {
                (Step::Alive, _) => ("skip", Some("it is running".into())),
                (Step::OpenElsewhere(place), _) => ("skip", Some(open_in(&place))),
                (Step::Launch, Err(obstacle)) => ("refuse", Some(obstacle.sentence())),
                (Step::Launch, Ok(recipe)) => {
                    match self.conversation_to_resume(recipe.agent, &record) {
                        Some(conversation) => {
                            ("resume", self.damage(recipe.agent, &record, conversation))
                        }
                        None => ("start", record.doubt.as_ref().map(|doubt| doubt.why.clone())),
                    }
                }
            };
            let command =
                matches!(action, "resume" | "start").then(|| self.resume_line(&record)).flatten();
            Intent { record, action, reason, command }
        };
        Ok(plan::steps(records, self.open_conversations(&survey)).into_iter().map(intend).collect())
    }
}
