//! Asking agents whether they are logged in.

use std::collections::HashSet;
use std::time::Duration;

use super::recipe::Recipe;
use super::{Keeper, environment};
use crate::model::{Record, Text};
use crate::{agents, child};

const PATIENCE: Duration = Duration::from_secs(20);

impl Keeper {
    /// One record for each login that is gone. An agent that cannot be asked is not among them.
    pub fn without_login<'r>(
        &self,
        records: impl IntoIterator<Item = &'r Record>,
    ) -> Vec<&'r Record> {
        let (mut base, mut asked) = (None, HashSet::new());
        let mut is_logged_out = |record: &Record| {
            let agent =
                agents::named(&record.agent).ok().filter(|agent| agent.needs_login(record))?;
            let args: Vec<_> = agent.profile().login_check?.iter().map(Text::new).collect();
            let base = base.get_or_insert_with(|| environment::of_login(environment::of_caller()));
            let recipe = Recipe::new(record, base).ok()?;
            // A key in the environment takes the place of the home's login.
            let login = (agent.home(&recipe.env), record.launch.credentials.clone());
            asked.insert(login).then_some(())?;
            let output = child::output(&mut recipe.errand(record, &args), PATIENCE).ok()?;
            Some(matches!(output.status.code()?, 1..126))
        };
        records.into_iter().filter(|record| is_logged_out(record) == Some(true)).collect()
    }
}
