//! One place to sleep until there is a key, a new list, a verdict or a signal.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::Duration;

use anyhow::{Context, Result};
use crossterm::event::{self, Event};
use signal_hook::consts::SIGWINCH;

use crate::model::SessionId;
use crate::ui::dashboard::action::{Request, Verdict};
use crate::ui::dashboard::entry::Action;
use crate::ui::dashboard::feed::Listing;
use crate::ui::dashboard::question::Question;

pub enum Message {
    Terminal(Event),
    Listed(Result<Listing>),
    Asked { action: Action, id: SessionId, name: String, question: Result<Option<Question>> },
    Finished { request: Request, verdict: Verdict, attach: bool },
    Terminated,
}

pub struct Inbox {
    messages: Receiver<Message>,
    pub sender: Sender,
}

#[derive(Clone)]
pub struct Sender(SyncSender<Message>);

impl Inbox {
    pub fn new() -> Result<Self> {
        // This sets up crossterm's handler for the signal that `Sender` raises.
        event::poll(Duration::ZERO).context("cannot read from the terminal")?;
        // With room for only one, nothing is listed while the user is attached to a session.
        let (sender, messages) = sync_channel(1);
        Ok(Self { messages, sender: Sender(sender) })
    }

    pub fn next(&self) -> Result<Message> {
        match self.messages.try_recv() {
            Ok(message) => Ok(message),
            Err(_) => event::read().map(Message::Terminal).context("cannot read from the terminal"),
        }
    }
}

impl Sender {
    /// False if the dashboard has ended.
    pub fn send(&self, message: Message) -> bool {
        // Keys are read on the main thread, since another would take those meant for tmux. The one
        // thing besides a key that ends crossterm's wait is the signal for a resize.
        self.0.send(message).is_ok() && signal_hook::low_level::raise(SIGWINCH).is_ok()
    }
}
