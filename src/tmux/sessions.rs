//! Opening many sessions. Running tmux costs more than what it does, so threads that ask at the
//! same time share one run.

use std::sync::mpsc::{self, Sender};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use super::panes::{OPENING_DEADLINE, new_session, printed_panes};
use super::{Call, Error, Opened, Pane, Target, Tmux, escape};

/// tmux takes about 16 kB at a time.
const MOST_AT_ONCE: usize = 8;

struct Request {
    call: Call,
    /// Dropped unanswered if tmux did not get to it.
    answer: Sender<Result<Pane, Error>>,
}

/// For one server, and one environment.
#[derive(Default)]
pub struct SessionQueue {
    waiting: Mutex<Vec<Request>>,
    running: Mutex<()>,
}

impl SessionQueue {
    /// As [`Tmux::open`] with [`Target::NewSession`].
    pub fn open(&self, tmux: &Tmux, name: &str, how: &Opened, record: &str) -> Result<Pane, Error> {
        self.open_together(tmux, name, how, record)
            .unwrap_or_else(|| tmux.open(&Target::NewSession { name: name.into() }, how, record))
    }

    fn open_together(
        &self,
        tmux: &Tmux,
        name: &str,
        how: &Opened,
        record: &str,
    ) -> Option<Result<Pane, Error>> {
        // One run has one directory, so each is named by `-c`, which tmux expands as a format.
        let directory = how.cwd.to_str().filter(|path| !path.contains('#'))?;
        escape::exact_target(name)?;
        let (answer, answered) = mpsc::channel();
        let call = new_session(name, &["-c", directory], how.command, record);
        let waiting = || self.waiting.lock().unwrap_or_else(PoisonError::into_inner);
        waiting().push(Request { call, answer });

        let _running = self.running.lock();
        loop {
            match answered.try_recv() {
                Err(mpsc::TryRecvError::Empty) => {}
                settled => return settled.ok(),
            }
            // Those that were started along with this one are a moment behind.
            std::thread::sleep(Duration::from_micros(500));
            let batch = {
                let mut waiting = waiting();
                let count = waiting.len().min(MOST_AT_ONCE);
                waiting.drain(..count).collect()
            };
            serve(tmux, how, batch);
        }
    }
}

fn serve(tmux: &Tmux, how: &Opened, batch: Vec<Request>) {
    let call = batch.iter().fold(Call::default(), |all, request| all.followed_by(&request.call));
    let mut command = tmux.command(&[], Some(how.env), &call);
    match tmux.output(&mut command, OPENING_DEADLINE) {
        // tmux stops at the first that fails, which is then tried alone to learn why.
        Ok(output) => {
            for (request, pane) in batch.iter().zip(printed_panes(&output.stdout)) {
                _ = request.answer.send(Ok(pane));
            }
        }
        Err(error) => batch.iter().for_each(|request| _ = request.answer.send(Err(error.clone()))),
    }
}
