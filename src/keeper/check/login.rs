//! Asking agents whether they are logged in.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use crate::agents::Profile;
use crate::child;
use crate::keeper::Keeper;
use crate::keeper::launch::environment;
use crate::keeper::launch::recipe::Recipe;
use crate::model::{Environment, OsText, Record};

const PATIENCE: Duration = Duration::from_secs(30);

pub struct Login<'r> {
    pub profile: &'static Profile,
    /// The sessions that share it. There is at least one.
    pub users: Vec<&'r Record>,
    /// Nothing if the agent has no way to say, or needs no login.
    pub is_valid: Option<io::Result<bool>>,
}

/// Each login is asked about once, however many sessions use it.
pub fn all<'r>(
    records: impl IntoIterator<Item = &'r Record>,
    base: &Environment,
) -> Vec<Login<'r>> {
    let mut logins = BTreeMap::new();
    for record in records {
        let Ok(recipe) = Recipe::new(record, base) else { continue };
        // A key in the environment takes the place of the home's login.
        let key = (&record.agent, recipe.agent.home(&recipe.env), &record.launch.credentials);
        let profile = recipe.agent.profile();
        let login =
            logins.entry(key).or_insert(Login { profile, users: Vec::new(), is_valid: None });
        login.users.push(record);
        if login.is_valid.is_none() && recipe.agent.needs_login(record) {
            login.is_valid = profile.login_check.map(|args| ask(&recipe, record, args));
        }
    }
    logins.into_values().collect()
}

fn ask(recipe: &Recipe, record: &Record, args: &[&str]) -> io::Result<bool> {
    let args: Vec<_> = args.iter().map(OsText::new).collect();
    let output = child::output(&mut recipe.errand(record, &args), PATIENCE)?;
    match output.status.code() {
        Some(code @ 0..126) => Ok(code == 0),
        _ => Err(io::Error::other(child::error_message(&output))),
    }
}

impl Keeper {
    /// One record for each login that is known to be gone.
    pub fn without_login<'r>(
        &self,
        records: impl IntoIterator<Item = &'r Record>,
    ) -> Vec<&'r Record> {
        let logins = all(records, &environment::of_login(environment::of_caller())).into_iter();
        logins
            .filter(|login| matches!(login.is_valid, Some(Ok(false))))
            .map(|login| login.users[0])
            .collect()
    }
}
