//! The dashboard's loop: draw, sleep until something happens, and act on it.

use std::io::{IsTerminal, stdin, stdout};
use std::ops::ControlFlow::{self, Break, Continue};
use std::process::Stdio;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use crossterm::event::{self, Event};
use signal_hook::consts::{SIGINT, SIGTERM, SIGWINCH};
use signal_hook::iterator::Signals;

use super::draw::draw;
use super::keys::{self, Command};
use super::screen::Screen;
use super::state::{Dashboard, Mode, Picker};
use crate::model::SessionId;
use crate::ui::dashboard::action::{Request, SessionRequest, Verdict};
use crate::ui::dashboard::entry::Tone;
use crate::ui::dashboard::feed::{Feed, Listing};
use crate::ui::dashboard::question::{self, Question};
use crate::ui::dashboard::repositories;

/// What happens when the user chooses a session.
pub enum OnChoice<'a> {
    /// The dashboard ends, and gives the session's id.
    Leave,
    /// It runs the tmux command that this makes for the session's id, and goes on afterwards.
    Attach(&'a dyn Fn(&SessionId) -> Result<std::process::Command>),
}

/// Whether the loop goes on, or else the session that was chosen.
type Flow = ControlFlow<Option<SessionId>>;

enum Message {
    Terminal(Event),
    Listed(Result<Listing>),
    Asked(Result<Option<Question>>, SessionRequest),
    Finished { request: Request, verdict: Verdict, attach: bool },
    Terminated,
}

#[derive(Clone)]
struct Sender(SyncSender<Message>);

impl Sender {
    /// False if the dashboard has ended.
    fn send(&self, message: Message) -> bool {
        // Keys are read on the main thread, since another would take those meant for tmux. The one
        // thing besides a key that ends crossterm's wait is the signal for a resize.
        self.0.send(message).is_ok() && signal_hook::low_level::raise(SIGWINCH).is_ok()
    }
}

struct EventLoop<'a> {
    state: Dashboard,
    screen: Screen,
    sender: Sender,
    on_choice: OnChoice<'a>,
    /// The session that was chosen while an action had yet to finish.
    chosen: Option<SessionId>,
}

pub fn has_terminal() -> bool {
    stdin().is_terminal()
        && stdout().is_terminal()
        && env::var_os("TERM").is_some_and(|term| term != "dumb")
}

/// Runs until the user quits, or chooses a session with [`OnChoice::Leave`].
pub fn run(on_choice: OnChoice, is_local: bool) -> Result<Option<SessionId>> {
    let mut feed = Feed::new(if is_local { |_| &[] } else { |config| &config.hosts })?;
    let mut state = Dashboard::default();
    state.set_listing(feed.list()?);
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    let screen = Screen::new()?;
    // This sets up crossterm's handler for the signal that `Sender` raises.
    event::poll(Duration::ZERO).context("cannot read from the terminal")?;
    // With room for only one, nothing is listed while the user is attached to a session.
    let (sender, messages) = sync_channel(1);
    let mut dashboard =
        EventLoop { state, screen, sender: Sender(sender), on_choice, chosen: None };

    let sender = dashboard.sender.clone();
    thread::spawn(
        move || while sender.send(Message::Listed(feed.wait().and_then(|()| feed.list()))) {},
    );
    let sender = dashboard.sender.clone();
    thread::spawn(move || signals.forever().all(|_| sender.send(Message::Terminated)));

    loop {
        dashboard.screen.draw(|frame| draw(frame, &mut dashboard.state))?;
        let message = messages.try_recv().or_else(|_| event::read().map(Message::Terminal));
        let message = message.context("cannot read from the terminal")?;
        if let Break(chosen) = dashboard.handle(message)? {
            return Ok(chosen);
        }
    }
}

impl EventLoop<'_> {
    fn handle(&mut self, message: Message) -> Result<Flow> {
        match message {
            Message::Terminal(Event::Key(key)) => {
                if let Some(command) = keys::press(&mut self.state, key) {
                    return self.execute(command);
                }
            }
            Message::Terminal(Event::Paste(text)) => keys::paste(&mut self.state, &text),
            Message::Terminal(_) => {}
            Message::Listed(listing) => self.state.set_listing(listing?),
            Message::Terminated => return Ok(Break(None)),
            Message::Asked(question, request) => self.confirm(request, question),
            Message::Finished { request, verdict, attach } => {
                self.state.running.retain(|other| *other != request);
                let live = verdict.live_session.clone();
                // A failure or a difference must not vanish unread.
                let is_good = verdict.tone == Tone::Good;
                self.state.leaving &= is_good;
                let attach = attach && is_good;
                self.state.verdicts.push(verdict);
                if self.state.leaving && self.state.running.is_empty() {
                    return Ok(Break(self.chosen.take()));
                }
                match (live, request) {
                    (Some(id), _) if attach => return self.attach(id),
                    (Some(id), Request::Start(_)) => self.state.select_when_listed(id),
                    _ => {}
                }
            }
        }
        Ok(Continue(()))
    }

    fn execute(&mut self, command: Command) -> Result<Flow> {
        match command {
            Command::Quit if self.state.leaving => return Ok(Break(None)),
            Command::Quit => return Ok(self.leave(None)),
            Command::Attach(id) => return self.attach(id),
            Command::Ask(request) => return self.ask(request),
            Command::Run(request) => self.begin(request, false),
            Command::RunAndAttach(request) => self.begin(request, true),
            Command::PickRepository => match repositories::list() {
                Ok(all) if all.is_empty() => {
                    self.state
                        .complain("no repository was found; set `roots` in the config".into());
                }
                Ok(all) => {
                    let picker = Picker { all, filter: String::new(), selected: 0 };
                    self.state.mode = Mode::PickRepository(picker);
                }
                Err(error) => self.state.complain(format!("{error:#}")),
            },
        }
        Ok(Continue(()))
    }

    /// Waits for what is under way: a restart that is cut short leaves its session down.
    fn leave(&mut self, chosen: Option<SessionId>) -> Flow {
        if self.state.running.is_empty() {
            return Break(chosen);
        }
        (self.state.leaving, self.chosen) = (true, chosen);
        Continue(())
    }

    /// Finds out what an action would lose. Another host may hang, so a thread asks that.
    fn ask(&mut self, request: SessionRequest) -> Result<Flow> {
        let host = self.state.selected().and_then(|entry| entry.view.host.clone());
        let ask = move || Message::Asked(question::before(request.action, &request.id), request);
        let Some(host) = host else { return self.handle(ask()) };
        self.state.verdicts.push(Verdict::new(Tone::Busy, format!("asking {host}…")));
        let sender = self.sender.clone();
        thread::spawn(move || sender.send(ask()));
        Ok(Continue(()))
    }

    /// Puts the question to the user, or begins the action if there is none.
    fn confirm(&mut self, request: SessionRequest, asked: Result<Option<Question>>) {
        self.state.verdicts.retain(|verdict| verdict.tone != Tone::Busy);
        let what = format!("{} {}", request.action.word(), request.name);
        match asked {
            Ok(None) => self.begin(Request::Session(request), false),
            Ok(Some(asked)) if matches!(self.state.mode, Mode::List) => {
                let dialog = asked.dialog.as_ref().map(|dialog| format!("\n{dialog}"));
                let question =
                    format!("Really {what}? {}{}", asked.text, dialog.unwrap_or_default());
                let request = Request::Session(SessionRequest { agreed: Some(asked), ..request });
                self.state.mode = Mode::Confirm { request, question };
            }
            // The user has gone on to something else, and the next key is not meant as an answer.
            Ok(Some(_)) => {
                self.state.complain(format!("did not {what}: it needs your yes; try again"))
            }
            Err(error) => self.state.complain(format!("cannot {what}: {error:#}")),
        }
    }

    fn begin(&mut self, request: Request, attach: bool) {
        let has_same_target = |other: &Request| {
            *other == request || (other.session().is_some() && other.session() == request.session())
        };
        if self.state.running.iter().any(has_same_target) {
            return;
        }
        self.state.running.push(request.clone());
        let sender = self.sender.clone();
        thread::spawn(move || {
            let verdict = request.run();
            sender.send(Message::Finished { request, verdict, attach })
        });
    }

    fn attach(&mut self, id: SessionId) -> Result<Flow> {
        let OnChoice::Attach(attach_command) = self.on_choice else {
            return Ok(self.leave(Some(id)));
        };
        let attached = self.screen.lend(|| {
            let mut tmux = attach_command(&id)?;
            tmux.stdin(Stdio::inherit()).stdout(Stdio::inherit()).stderr(Stdio::piped());
            let output = tmux.output().context("cannot run tmux")?;
            let complaint = String::from_utf8_lossy(&output.stderr);
            ensure!(output.status.success() || complaint.is_empty(), "tmux: {}", complaint.trim());
            Ok(())
        })?;
        if let Err(error) = attached {
            self.state.complain(format!("cannot attach: {error:#}"));
        }
        Ok(Continue(()))
    }
}
