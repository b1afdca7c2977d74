//! Every pane of a server, in one call.

use std::collections::HashMap;

use super::client::{Call, Error, Tmux};
use super::pane::Pane;
use super::{escape, links};
use crate::model::{DeadPane, PaneId, SessionId, TmuxSessionId};

/// The pane option that names the record a pane was opened for, until the launch is on record.
pub(super) const TAG: &str = "@okaeri";

const PLAIN_FIELDS: &str = "#{pid}\t#{session_id}\t#{session_attached}\t#{session_last_attached}\t\
    #{session_group}\t#{destroy-unattached}\t\
    #{window_id}\t#{window_index}\t#{automatic-rename}\t#{window_active}\t#{window_zoomed_flag}\t\
    #{window_layout}\t#{window_activity}\t#{pane_id}\t#{pane_pid}\t#{pane_index}\t#{pane_active}\t\
    #{?pane_dead,1 #{pane_dead_status} #{pane_dead_signal},}\t#{remain-on-exit}\t#{@okaeri}";
const TEXT_FIELDS: [&str; 3] = ["session_name", "window_name", "pane_title"];

/// The format of a line that [`parse_line`] reads.
pub(super) fn format() -> String {
    format!("{PLAIN_FIELDS}\t{}", TEXT_FIELDS.map(escape::encoded).join("\t"))
}

/// The styled screens of some panes.
pub type ScreenTexts = HashMap<PaneId, String>;

/// A line to print between two screens. It is random, so that no screen shows it.
pub(super) fn marker() -> String {
    format!("{:032x}\n", fastrand::u128(..))
}

pub(super) fn parse_line(line: &[u8]) -> Option<Pane> {
    let mut fields = line.split(|&byte| byte == b'\t');
    let mut plain = || str::from_utf8(fields.next()?).ok();
    let mut pane = Pane {
        server_pid: plain()?.parse().ok()?,
        session: plain()?.into(),
        session_attached: plain()? != "0",
        session_ever_attached: !matches!(plain()?, "" | "0"),
        session_group: plain()?.into(),
        session_is_temporary: !matches!(plain()?, "0" | "off"),
        window: plain()?.into(),
        window_index: plain()?.parse().ok()?,
        window_automatic: matches!(plain()?, "1" | "on"),
        window_active: plain()? == "1",
        window_zoomed: plain()? == "1",
        window_layout: plain()?.into(),
        window_activity: plain()?.parse().ok()?,
        id: plain()?.into(),
        pid: plain()?.parse().ok()?,
        index: plain()?.parse().ok()?,
        active: plain()? == "1",
        ..Pane::default()
    };
    if let ["1", status, signal] = plain()?.split(' ').collect::<Vec<_>>()[..] {
        (pane.dead, pane.exit_status, pane.exit_signal) =
            (true, status.parse().ok(), signal.into());
    }
    pane.dead_pane = match plain()? {
        "0" | "off" => DeadPane::Closes,
        "failed" => DeadPane::StaysIfFailed,
        _ => DeadPane::Stays,
    };
    pane.launched_for = Some(plain()?).filter(|id| !id.is_empty()).map(SessionId::from);
    for text in [&mut pane.session_name, &mut pane.window_name] {
        let bytes = escape::unvis(&escape::decode(fields.next()?));
        *text = String::from_utf8_lossy(&bytes).into();
    }
    pane.title = String::from_utf8_lossy(&escape::decode(fields.next()?)).into();
    fields.next().is_none().then_some(pane)
}

impl Tmux {
    /// Lists every pane once, by session and window.
    pub fn list(&self) -> Result<Vec<Pane>, Error> {
        self.list_with_screens(&[]).map(|(panes, _)| panes)
    }

    /// The same, and the styled screens of a few panes, with one run of tmux.
    pub fn list_with_screens(&self, few: &[PaneId]) -> Result<(Vec<Pane>, ScreenTexts), Error> {
        let (marker, mut call) = (marker(), Call::new(["list-panes", "-F", &format(), "-a"]));
        for pane in few {
            call = call.then(["display-message", "-p", marker.trim_end()]);
            call = call.then(["capture-pane", "-p", "-e", "-t", pane]);
        }
        let output = match self.run(call) {
            Err(Error::Empty) => Vec::new(),
            output => output?,
        };
        let length = memchr::memmem::find(&output, marker.as_bytes()).unwrap_or(output.len());
        let screens = String::from_utf8_lossy(&output[length..]);
        let screens = few.iter().cloned().zip(screens.split(&marker).skip(1).map(String::from));
        Ok((links::merge(self.parse(&output[..length])?), screens.collect()))
    }

    pub fn pane(&self, id: &PaneId) -> Result<Pane, Error> {
        let found = self.list_with(&["-t", id])?.into_iter().find(|pane| pane.id == *id);
        found.ok_or_else(|| Error::Failed(format!("tmux has no pane {id}")))
    }

    /// Counts the panes of a session, which are none if it has gone.
    pub fn pane_count(&self, session: &TmuxSessionId) -> usize {
        self.session_panes(session).len()
    }

    pub(super) fn session_panes(&self, session: &TmuxSessionId) -> Vec<Pane> {
        self.list_with(&["-s", "-t", &format!("{session}:")]).unwrap_or_default()
    }

    pub(super) fn list_with(&self, scope: &[&str]) -> Result<Vec<Pane>, Error> {
        self.parse(&self.run(Call::new(["list-panes", "-F", &format()]).and(scope))?)
    }

    fn parse(&self, output: &[u8]) -> Result<Vec<Pane>, Error> {
        let lines = output.split(|&byte| byte == b'\n').filter(|line| !line.is_empty());
        lines.map(parse_line).collect::<Option<_>>().ok_or_else(|| {
            let socket = self.socket().display();
            Error::Failed(format!(
                "cannot make sense of what tmux on {socket} lists; okaeri needs tmux 3.2 or later"
            ))
        })
    }

    /// The terminals that people are attached from.
    pub fn client_terminals(&self) -> Result<Vec<String>, Error> {
        let output = self.run(Call::new(["list-clients", "-F", "#{client_tty}"]))?;
        Ok(String::from_utf8_lossy(&output).split_whitespace().map(str::to_owned).collect())
    }
}
