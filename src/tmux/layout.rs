//! Building a session: its windows, their panes, and how they are arranged.

use super::client::{Call, Error, Tmux};
use super::escape;
use super::listing::{self, Pane};
use super::panes::{PaneCommand, survive_unattached};
use crate::model::{PaneId, TmuxSessionId, Window};

/// Where a pane is added.
pub enum Position<'a> {
    /// In a new session of this name, as large as the window was.
    Session(&'a str, &'a Window),
    /// In a new window of the session with this id.
    Window(&'a TmuxSessionId),
    /// After this pane, in its window.
    After(&'a PaneId),
}

/// The width and height in a layout such as `b25d,80x24,0,0,1`.
fn size(layout: &str) -> Option<(u16, u16)> {
    let (width, height) = layout.split(',').nth(1)?.split_once('x')?;
    let size: (u16, u16) = (width.parse().ok()?, height.parse().ok()?);
    (size.0.min(size.1) > 0 && size.0.max(size.1) <= 10_000).then_some(size)
}

impl Tmux {
    pub fn add_pane(&self, position: &Position, how: &PaneCommand) -> Result<Pane, Error> {
        let opening =
            |call: Call| call.and(["-d", "-P", "-F", &listing::format(), "--"]).and(how.words);
        let call = match *position {
            Position::Session(name, window) => {
                let mut call = Call::new(["new-session", "-s", &escape::literal(name)]);
                if let Some((width, height)) = size(&window.layout) {
                    call = call.and(["-x", &width.to_string(), "-y", &height.to_string()]);
                }
                match escape::exact_target(name) {
                    Some(target) => survive_unattached(opening(call), &target),
                    None => opening(call),
                }
            }
            Position::Window(session) => {
                opening(Call::new(["new-window", "-t", &format!("{session}:")]))
            }
            // Halving the last pane again and again soon leaves no room.
            Position::After(pane) => opening(Call::new(["split-window", "-t", pane])).then([
                "select-layout",
                "-t",
                pane,
                "tiled",
            ]),
        };
        self.create(call, how)
    }

    /// Gives a pane's window another index, if that one is free.
    pub fn move_window(&self, pane: &Pane, index: u32) {
        if pane.window_index != index {
            let to = format!("{}:{index}", pane.session);
            _ = self.run(Call::new(["move-window", "-d", "-s", &pane.window, "-t", &to]));
        }
    }

    /// Makes the window that holds `panes` as `window` was. All but the layout is done even if
    /// tmux refuses that.
    pub fn arrange(&self, window: &Window, panes: &[Pane]) -> Result<(), Error> {
        let Some(first) = panes.first() else {
            return Ok(());
        };
        let laid_out =
            self.run(Call::new(["select-layout", "-t", &first.id, "--", &window.layout]));
        let active = window.panes.iter().position(|saved| saved.active);
        let active = &active.and_then(|at| panes.get(at)).unwrap_or(first).id;
        let mut call = Call::new(["select-pane", "-t", active]);
        if let Some(name) = &window.name {
            call = call.then(["rename-window", "-t", active, "--", &escape::literal(name)]);
        }
        if window.active {
            call = call.then(["select-window", "-t", active]);
        }
        if window.zoomed {
            call = call.then(["resize-pane", "-Z", "-t", active]);
        }
        self.run(call).and(laid_out).map(drop)
    }
}
