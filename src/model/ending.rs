//! How a process ended: the facts, which are stored, and what they mean, which never is.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::clock::Clock;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    /// When the process was found dead.
    pub found: Clock,
    pub status: Option<WaitStatus>,
    pub evidence: Evidence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WaitStatus {
    Code(i32),
    Signal(i32),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    /// okaeri ended it, for a request.
    pub requested: bool,
    /// A person stopped it or parked it, and was told what that ended.
    pub set_aside: bool,
    /// A person had started it, and it never got past its first dialog, such as the one about trust.
    pub at_first_dialog: bool,
    /// The machine, or the container, has been started since the process was.
    pub rebooted: bool,
    /// Whether the system was shutting down. Nothing if the service manager did not say.
    pub stopping: Option<bool>,
    pub pane: PaneFate,
    pub trace: Trace,
    /// The agent had just read keys that led to no turn.
    pub after_keys: bool,
    /// The exit code would not have been 0 if a signal had ended the agent.
    pub exit_0_means_quit: bool,
    /// It is an agent's server, which also exits tidily when nobody asked it to.
    pub exits_unasked: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PaneFate {
    /// tmux did not answer.
    #[default]
    Unknown,
    Lives,
    /// It is gone and its tmux server lives, though it would have outlasted a crash or a signal.
    Closed,
    /// It is gone and its tmux server lives, but it would have gone with the agent in any case.
    Gone,
    ServerGone,
    /// It was outside tmux, and its terminal has hung up.
    TerminalClosed,
}

/// What the agent's own files and last words show.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trace {
    #[default]
    None,
    /// It had no time to clean up.
    Untidy,
    /// It cleaned up and gave no reason, as on Ctrl-C or SIGTERM.
    Tidy,
    /// It carried out a command to quit.
    Quit,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Meaning {
    /// A person ended it, in the way described.
    Meant(&'static str),
    /// Its pane was closed: by a person, unless the machine is going down.
    MaybeMeant,
    Crash,
    WentDown,
    /// With all that is known, in words.
    Unknown(String),
}

const HUP: i32 = 1;
const INT: i32 = 2;
const TERM: i32 = 15;

impl Ending {
    /// The first row that fits counts.
    pub fn meaning(&self) -> Meaning {
        use Meaning::{Crash, MaybeMeant, Meant, Unknown, WentDown};
        let Evidence { pane, trace, stopping, after_keys, .. } = self.evidence;
        let signal = self.status.and_then(WaitStatus::signal);
        let is_zero = self.status == Some(WaitStatus::Code(0));
        let is_error = self.status.is_some() && !is_zero && signal.is_none();
        let was_killed = signal.is_some_and(|signal| ![HUP, INT, TERM].contains(&signal))
            || (self.status.is_none() && trace == Trace::Untidy);
        let is_clean = signal == Some(INT)
            || (is_zero && (self.evidence.exit_0_means_quit || after_keys))
            || (self.status.is_none() && trace == Trace::Tidy && after_keys);

        match pane {
            _ if self.evidence.requested => Unknown("okaeri ended it".into()),
            _ if trace == Trace::Quit && (is_zero || self.status.is_none()) => {
                Meant("it was told to quit")
            }
            _ if self.evidence.rebooted || stopping == Some(true) => WentDown,
            _ if was_killed => Crash,
            // Many agents exit with an error, or with 0, when they lose their terminal.
            PaneFate::ServerGone => Unknown("it ended with its tmux server".into()),
            PaneFate::TerminalClosed => Unknown("its terminal was closed".into()),
            PaneFate::Closed if signal != Some(TERM) => match stopping {
                Some(_) => Meant("its pane was closed"),
                None => MaybeMeant,
            },
            _ if self.evidence.exits_unasked && signal != Some(INT) => Crash,
            _ if is_error && self.evidence.at_first_dialog => Meant("its dialog was declined"),
            _ if is_error => Crash,
            PaneFate::Lives | PaneFate::Gone if is_clean => Meant("it was quit"),
            _ => Unknown(match self.status {
                Some(status) => format!("it {status}, and nothing shows that you meant that"),
                None => "it ended, and okaeri could not see how".into(),
            }),
        }
    }

    /// Whether a later scan may still learn something that explains it.
    pub fn may_be_explained(&self) -> bool {
        match self.meaning() {
            Meaning::MaybeMeant => true,
            Meaning::Unknown(_) if self.evidence.requested => false,
            // An exit with 0 is explained by keys that the watcher hears of later.
            Meaning::Unknown(_) => {
                matches!(self.status, None | Some(WaitStatus::Code(0)))
                    || self.evidence.pane == PaneFate::Unknown
            }
            _ => false,
        }
    }

    /// Adds what a later scan has learnt. Only the watcher sees a status and keys, and a command may
    /// have found the process dead first.
    pub fn complete(&mut self, later: &Self) {
        self.status = self.status.or(later.status);
        self.evidence.stopping = self.evidence.stopping.or(later.evidence.stopping);
        self.evidence.after_keys |= later.evidence.after_keys;
        self.evidence.exit_0_means_quit |= later.evidence.exit_0_means_quit;
        if self.evidence.pane == PaneFate::Unknown {
            self.evidence.pane = later.evidence.pane;
        }
    }
}

impl WaitStatus {
    /// The signal that ended it. Agents and shells pass one on as 128 plus its number.
    pub fn signal(self) -> Option<i32> {
        match self {
            Self::Signal(signal) => Some(signal),
            Self::Code(code) => (129..160).contains(&code).then(|| code - 128),
        }
    }
}

impl fmt::Display for WaitStatus {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.signal(), self) {
            (Some(HUP), _) => f.write_str("was sent SIGHUP"),
            (Some(TERM), _) => f.write_str("was sent SIGTERM"),
            (None, Self::Code(code)) => write!(f, "exited with status {code}"),
            _ => f.write_str("was killed"),
        }
    }
}
