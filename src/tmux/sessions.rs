//! Opening many sessions. Running tmux costs more than what it does, so threads that ask at the
//! same time share one run.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Sender};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::panes::{OPENING_DEADLINE, new_session, printed_panes};
use super::{Call, Error, Opened, Pane, Target, Tmux, escape};

/// tmux takes about 16 kB at a time.
const MOST_AT_ONCE: usize = 8;

struct Request {
    call: Call,
    reply: Sender<Reply>,
}

enum Reply {
    /// Run tmux for all that wait.
    Lead,
    /// Nothing if tmux did not get to it.
    Done(Option<Result<Box<Pane>, Error>>),
}

/// For one server, and one environment. A request stays in it until it has been served, and the
/// first one leads.
#[derive(Default)]
pub struct SessionQueue(Mutex<VecDeque<Request>>);

impl SessionQueue {
    /// As [`Tmux::open`] with [`Target::NewSession`].
    pub fn open(&self, tmux: &Tmux, name: &str, how: &Opened, record: &str) -> Result<Pane, Error> {
        match self.open_with_others(tmux, name, how, record) {
            Some(opened) => Ok(*opened?),
            None => tmux.open(&Target::NewSession { name: name.into() }, how, record),
        }
    }

    fn requests(&self) -> MutexGuard<'_, VecDeque<Request>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn open_with_others(
        &self,
        tmux: &Tmux,
        name: &str,
        how: &Opened,
        record: &str,
    ) -> Option<Result<Box<Pane>, Error>> {
        // One run has one directory, so each is named by `-c`, which tmux expands as a format.
        let directory = how.cwd.to_str().filter(|path| !path.contains('#'))?;
        escape::exact_target(name)?;
        let call = new_session(name, &["-c", directory], how.command, record);
        let (reply, replies) = mpsc::channel();
        let mut requests = self.requests();
        if requests.is_empty() {
            _ = reply.send(Reply::Lead);
        }
        requests.push_back(Request { call, reply });
        drop(requests);
        loop {
            match replies.recv().ok()? {
                Reply::Lead => self.serve(tmux, how),
                Reply::Done(opened) => return opened,
            }
        }
    }

    fn serve(&self, tmux: &Tmux, how: &Opened) {
        let (mut call, mut count) = (Call::default(), 0);
        for request in self.requests().iter().take(MOST_AT_ONCE) {
            (call, count) = (call.followed_by(&request.call), count + 1);
        }
        let output = tmux.output(&mut tmux.command(&[], Some(how.env), &call), OPENING_DEADLINE);
        // tmux stops at the first that fails. That one is then tried alone, to learn why.
        let mut opened = output.as_ref().map(|output| printed_panes(&output.stdout));
        let mut requests = self.requests();
        for request in requests.drain(..count) {
            _ = request.reply.send(Reply::Done(match &mut opened {
                Ok(panes) => panes.next().map(|pane| Ok(Box::new(pane))),
                Err(error) => Some(Err(error.clone())),
            }));
        }
        if let Some(next) = requests.front() {
            _ = next.reply.send(Reply::Lead);
        }
    }
}
