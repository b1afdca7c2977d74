//! Building a stored workspace again, with a dead pane in the place of each agent.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::Result;

use super::{foreground, scrollback};
use crate::config;
use crate::keeper::Keeper;
use crate::keeper::launch::handoff::{Handoff, Order, Then};
use crate::model::{Environment, OsText, PaneContent, Records, SavedPane, Workspace};
use crate::store::Store;
use crate::tmux::{Opened, Pane, Spot, Tmux};

pub struct Builder {
    store: Store,
    config: config::Workspace,
    /// The records that a pane is kept for.
    awaited: HashSet<String>,
}

pub struct Built {
    pub first: Pane,
    /// The id of the pane that is kept for each record.
    pub slots: HashMap<String, String>,
}

/// What one workspace is built with.
pub struct Site<'a> {
    pub tmux: &'a Tmux,
    pub name: &'a str,
    pub env: &'a Environment,
    /// The record that it is built for, whatever its state.
    pub record: Option<&'a str>,
}

/// No text of a file name or a screen may act on the terminal.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "?")
}

impl Builder {
    pub fn new(keeper: &Keeper, ledger: &Records) -> Self {
        let lost = ledger.sessions.iter().filter(|record| record.state.is_lost());
        Self {
            store: keeper.store.clone(),
            config: keeper.config.workspace.clone(),
            awaited: lost.map(|record| record.id.clone()).collect(),
        }
    }

    /// Goes on past whatever fails, and notes it. Nothing if there is no session in the end.
    pub fn build(
        &self,
        workspace: &Workspace,
        site: &Site,
        notes: &mut Vec<String>,
    ) -> Option<Built> {
        let mut shown = scrollback::read(&self.store, workspace);
        shown.retain(|_, _| self.config.scrollback);
        let (mut first, mut slots) = (None::<Pane>, HashMap::new());
        let mut orders = Vec::new();
        let mut trouble = None;
        for window in &workspace.windows {
            let mut panes: Vec<Pane> = Vec::new();
            for tile in &window.panes {
                let spot = match (panes.last(), &first) {
                    (Some(previous), _) => Spot::After(&previous.id),
                    (None, Some(first)) => Spot::Window(&first.session),
                    (None, None) => Spot::Session(site.name, window),
                };
                let slot = match &tile.holds {
                    PaneContent::Agent(id)
                        if self.awaited.contains(id) || site.record == Some(id) =>
                    {
                        Some(id)
                    }
                    _ => None,
                };
                let order = self.order(tile, slot.is_some(), shown.get(&tile.id), site.env);
                match self.open(&spot, &order, slot, site.tmux) {
                    Ok((pane, handoff)) => {
                        slots.extend(slot.map(|id| (id.clone(), pane.id.clone())));
                        first.get_or_insert_with(|| pane.clone());
                        panes.push(pane);
                        orders.push((handoff, order));
                    }
                    Err(error) if first.is_none() => {
                        notes.push(format!("its windows could not be rebuilt: {error:#}"));
                        return None;
                    }
                    Err(error) => trouble = trouble.or(Some(error)),
                }
            }
            if let Some(pane) = panes.first() {
                site.tmux.move_window(pane, window.index);
            }
            trouble = trouble.or(site.tmux.arrange(window, &panes).err().map(Into::into));
        }
        // Only now, so that each program starts in a pane of its final size.
        for (handoff, order) in &orders {
            trouble = trouble.or(handoff.send(order).err());
        }
        orders.iter().for_each(|(handoff, _)| handoff.wait_until_read());
        notes.extend(trouble.map(|error| format!("its layout is not quite as it was: {error:#}")));
        Some(Built { first: first?, slots })
    }

    fn open(
        &self,
        spot: &Spot,
        order: &Order,
        slot: Option<&String>,
        tmux: &Tmux,
    ) -> Result<(Pane, Handoff)> {
        let handoff = Handoff::new(&self.store)?;
        let how = Opened { command: &handoff.command()?, cwd: order.cwd.path(), env: &order.env };
        let pane = tmux.add_pane(spot, &how)?;
        if let Some(record) = slot {
            tmux.keep(&pane.id, record)?;
        }
        Ok((pane, handoff))
    }

    fn order(
        &self,
        tile: &SavedPane,
        is_slot: bool,
        shown: Option<&String>,
        env: &Environment,
    ) -> Order {
        // `x/.` is found only if `x` can be entered.
        let usable = tile.cwd.path().ancestors().find(|directory| directory.join(".").is_dir());
        let cwd = OsText::new(usable.unwrap_or(Path::new("/")));
        let mut lines: Vec<_> =
            shown.filter(|text| !text.is_empty()).cloned().into_iter().collect();
        if cwd != tile.cwd {
            lines.push(format!("okaeri: this pane was in {}, which is gone", tile.cwd));
        }
        let not_run =
            |name| format!("okaeri: this pane was running {name}, which was not started again");
        let mut argv = Vec::new();
        match &tile.holds {
            PaneContent::Agent(id) if is_slot => {
                lines.push(format!(
                    "okaeri: this pane is kept for an agent; `okaeri restore {id}` starts it"
                ));
                argv = ["/bin/sh", "-c", ":"].map(OsText::from).into();
            }
            // The list may have changed since, and in another directory the arguments mean other files.
            PaneContent::Program(words)
                if cwd == tile.cwd && foreground::is_allowed(words, &self.config) =>
            {
                argv.clone_from(words);
            }
            PaneContent::Program(words) => {
                lines.extend(words.first().map(|word| not_run(word.file_name())))
            }
            PaneContent::Other(name) => lines.push(not_run(name)),
            PaneContent::Agent(_) | PaneContent::Shell => {}
        }
        Order {
            argv,
            cwd,
            env: env.clone(),
            banner: lines.iter().map(|line| printable(line) + "\n").collect(),
            then: if is_slot { Then::Exit } else { Then::Shell },
        }
    }
}
