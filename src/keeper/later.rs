//! Halting a session once its turn is over, as when it has asked for that itself.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::Keeper;
use super::chores::Chore;
use crate::model::{Activity, Event};

const TIME_TO_ANSWER: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Halt {
    Stop,
    Park,
    Restart,
}

impl Keeper {
    /// Leaves a halt to a process of its own, for when the session that asked has had its say.
    pub fn defer(&self, halt: Halt, id: &str) -> Result<()> {
        Chore::Later { halt, id: id.into() }.detach()
    }

    /// Carries out what [`Keeper::defer`] has put off. Nobody is listening, so a refusal is logged.
    pub fn halt_after_turn(&self, halt: Halt, id: &str) -> Result<()> {
        let asked = Instant::now();
        self.wait_until(id, |activity| match activity {
            Some(activity) if halt == Halt::Park => !activity.is_working(),
            Some(activity) => !activity.is_mid_turn(),
            // An agent that does not say what it is doing is given time to answer.
            None => asked.elapsed() > TIME_TO_ANSWER,
        })?;
        // The answer is still on its way to the transcript and the phone.
        std::thread::sleep(Duration::from_secs(1));
        let done = match halt {
            Halt::Stop => self.stop(id),
            Halt::Park => self.park(id, "it was parked"),
            Halt::Restart => self.restart(id, "it was asked to restart", |_, _| Ok(())).map(drop),
        };
        if let (Err(error), Some(record)) = (&done, self.store.read()?.get(id)) {
            self.store.log(&[Event::new(
                record,
                "refused",
                format!("{error:#}"),
                jiff::Timestamp::now(),
            )]);
        }
        done
    }

    /// Returns when what the session is doing passes the test.
    pub fn wait_until(&self, id: &str, is_done: impl Fn(Option<Activity>) -> bool) -> Result<()> {
        let look = || -> Result<bool> {
            let survey = self.preview(self.store.read()?)?;
            Ok(survey.ledger.get(id).is_none_or(|record| is_done(survey.look.activity(record))))
        };
        while !look()? {
            std::thread::sleep(Duration::from_millis(300));
        }
        Ok(())
    }
}
