//! Building a session: its windows, their panes, and how they are arranged.

use super::client::{Call, Error, Tmux};
use super::layout::Layout;
use super::pane::Pane;
use super::panes::{new_session, printed_pane, survive_unattached};
use super::{escape, listing};
use crate::model::{PaneId, TmuxSessionId, Window};

impl Tmux {
    /// Opens a session in the group of `leader`, which has the same windows.
    pub fn add_grouped_session(&self, name: &str, leader: &TmuxSessionId) -> Result<Pane, Error> {
        let call =
            new_session(name, None).and(["-t", leader, "-d", "-P", "-F", &listing::format()]);
        printed_pane(&self.run(survive_unattached(call, name))?)
    }

    /// Shows a window in one more session, at this index. A window that is there moves up.
    pub fn link_window(
        &self,
        window: &str,
        session: &TmuxSessionId,
        index: u32,
    ) -> Result<(), Error> {
        let link =
            || Call::new(["link-window", "-d", "-s", window, "-t", &format!("{session}:{index}")]);
        self.run(link()).or_else(|_| self.run(link().and(["-b"]))).map(drop)
    }

    pub fn select_window(&self, session: &TmuxSessionId, index: u32) -> Result<(), Error> {
        self.run(Call::new(["select-window", "-t", &format!("{session}:{index}")])).map(drop)
    }

    /// Gives a pane's window another index, if that one is free.
    pub fn move_window(&self, pane: &Pane, index: u32) {
        if pane.window_index != index {
            let (from, to) = (&pane.window, format!("{}:{index}", pane.session));
            let from = format!("{}:{from}", pane.session);
            _ = self.run(Call::new(["move-window", "-d", "-s", &from, "-t", &to]));
        }
    }

    /// Closes the panes of a session that `is_wanted` refuses: those that the user's hooks have added.
    pub fn close_others(&self, session: &TmuxSessionId, is_wanted: impl Fn(&PaneId) -> bool) {
        for pane in self.session_panes(session).iter().filter(|pane| !is_wanted(&pane.id)) {
            _ = self.close(&pane.id);
        }
    }

    /// Gives the window that holds `pane` the size and the tiled layout that `window` had.
    pub fn lay_out(&self, window: &Window, pane: &PaneId) -> Result<(), Error> {
        let select =
            |layout: &str| self.run(Call::new(["select-layout", "-t", pane, "--", layout]));
        let Some(layout) = Layout::parse(&window.layout) else {
            return select(&window.layout).map(drop);
        };
        // Such a window takes no size from a layout.
        if window.options.get("window-size").is_some_and(|policy| policy == "manual")
            && let Some((width, height)) = layout.size()
        {
            let size = ["-x", &width.to_string(), "-y", &height.to_string()];
            self.run(Call::new(["resize-window", "-t", pane]).and(size))?;
        }
        if !layout.has_floating() && select(&window.layout).is_ok() {
            return Ok(());
        }
        select(&layout.tiled_text()).map(drop)
    }

    /// Gives the window that holds `pane` the name and the options that `window` had.
    pub fn name_window(&self, window: &Window, pane: &Pane) -> Result<(), Error> {
        if let Some(name) = &window.name {
            self.run(Call::new(["rename-window", "-t", &pane.id, "--", &escape::literal(name)]))?;
        }
        self.set_options(&pane.window, &window.options)
    }

    /// Makes `pane` the active one of its window, which becomes active and zoomed if `window` was.
    pub fn focus(&self, window: &Window, pane: &Pane) -> Result<(), Error> {
        let mut call = Call::new(["select-pane", "-t", &pane.id]);
        if window.active {
            call = call.then(["select-window", "-t", &format!("{}:{}", pane.session, pane.window)]);
        }
        if window.zoomed {
            call = call.then(["resize-pane", "-Z", "-t", &pane.id]);
        }
        self.run(call).map(drop)
    }

    pub fn set_title(&self, pane: &PaneId, title: &str) -> Result<(), Error> {
        self.run(Call::new(["select-pane", "-t", pane, "-T", &escape::literal(title)])).map(drop)
    }
}
