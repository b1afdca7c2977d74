//! What each key does to the state, and what it asks the event loop to do.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::state::{Dashboard, Mode, Picker};
use crate::model::SessionId;
use crate::ui::dashboard::action::{Request, SessionRequest};
use crate::ui::dashboard::entry::Action;

const PAGE: isize = 10;

pub enum Command {
    Quit,
    /// Go to the session with this id.
    Attach(SessionId),
    /// Run it once the user has agreed to what it would lose.
    Ask(SessionRequest),
    Run(Request),
    /// Run it, and go to its session if it then runs.
    RunAndAttach(Request),
    PickRepository,
}

pub fn press(state: &mut Dashboard, key: KeyEvent) -> Option<Command> {
    state.verdicts.clear();
    let code = match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
        (KeyCode::Char('c'), true) => return Some(Command::Quit),
        (KeyCode::Char('n'), true) => KeyCode::Down,
        (KeyCode::Char('p'), true) => KeyCode::Up,
        (KeyCode::Char('h'), true) => KeyCode::Backspace,
        (KeyCode::Char('j'), true) => KeyCode::Enter,
        (KeyCode::Char(_), true) => return None,
        (code, _) => code,
    };
    if let Mode::Read(scroll) | Mode::Help(scroll) = &mut state.mode
        && let Some(steps) = movement(code)
    {
        *scroll = scroll.saturating_add_signed(steps);
        return None;
    }
    match std::mem::take(&mut state.mode) {
        Mode::List => in_list(state, code),
        Mode::Filter => in_filter(state, code),
        Mode::PickRepository(picker) => in_picker(state, picker, code),
        Mode::Confirm { request, .. } if matches!(code, KeyCode::Char('y' | 'Y')) => {
            Some(Command::Run(request))
        }
        // Any other key goes back to the list.
        Mode::Confirm { .. } | Mode::Read(_) | Mode::Help(_) => None,
    }
}

/// Pasted text goes to a filter or nowhere: its letters are never taken for keys.
pub fn paste(state: &mut Dashboard, text: &str) {
    match &mut state.mode {
        Mode::Filter => state.filter.push_str(text.trim()),
        Mode::PickRepository(picker) => {
            picker.filter.push_str(text.trim());
            picker.selected = 0;
        }
        _ => {}
    }
}

fn movement(code: KeyCode) -> Option<isize> {
    Some(match code {
        KeyCode::Down | KeyCode::Char('j') => 1,
        KeyCode::Up | KeyCode::Char('k') => -1,
        KeyCode::PageDown => PAGE,
        KeyCode::PageUp => -PAGE,
        KeyCode::End | KeyCode::Char('G') => isize::MAX,
        KeyCode::Home | KeyCode::Char('g') => isize::MIN,
        _ => return None,
    })
}

fn in_list(state: &mut Dashboard, code: KeyCode) -> Option<Command> {
    match code {
        KeyCode::Esc if !state.filter.is_empty() => state.filter.clear(),
        KeyCode::Esc | KeyCode::Char('q') => return Some(Command::Quit),
        KeyCode::Enter => return attach(state),
        KeyCode::Char('n') => return Some(Command::PickRepository),
        KeyCode::Char('r' | 'R') => {
            return act(state, &[Action::Restart, Action::Restore, Action::Adopt]);
        }
        KeyCode::Char('p') => return act(state, &[Action::Park, Action::Wake]),
        KeyCode::Char('x') => return act(state, &[Action::Stop]),
        KeyCode::Char('c') => return act(state, &[Action::Continue]),
        KeyCode::Char('d') => return act(state, &[Action::Dismiss]),
        KeyCode::Char('b') => return act(state, &[Action::Return]),
        KeyCode::Char('t') => return act(state, &[Action::Trust]),
        KeyCode::Char('/') => state.mode = Mode::Filter,
        KeyCode::Char('?') => state.mode = Mode::Help(0),
        KeyCode::Char(' ') if state.selected().is_some() => state.mode = Mode::Read(0),
        _ => state.move_by(movement(code)?),
    }
    None
}

fn in_filter(state: &mut Dashboard, code: KeyCode) -> Option<Command> {
    state.mode = Mode::Filter;
    match code {
        KeyCode::Char(letter) => state.filter.push(letter),
        KeyCode::Backspace => _ = state.filter.pop(),
        KeyCode::Enter => state.mode = Mode::List,
        KeyCode::Esc => (state.mode, state.filter) = (Mode::List, String::new()),
        _ => state.move_by(movement(code)?),
    }
    state.move_by(0);
    None
}

fn in_picker(state: &mut Dashboard, mut picker: Picker, code: KeyCode) -> Option<Command> {
    match code {
        KeyCode::Esc => return None,
        KeyCode::Enter => {
            if let Some(&repository) = picker.visible().get(picker.selected) {
                state.filter.clear();
                return Some(Command::Run(Request::Start(repository.clone())));
            }
        }
        KeyCode::Char(letter) => {
            picker.filter.push(letter);
            picker.selected = 0;
        }
        KeyCode::Backspace => _ = picker.filter.pop(),
        _ => {
            let moved = picker.selected.saturating_add_signed(movement(code).unwrap_or_default());
            picker.selected = moved.min(picker.visible().len().saturating_sub(1));
        }
    }
    state.mode = Mode::PickRepository(picker);
    None
}

fn attach(state: &mut Dashboard) -> Option<Command> {
    let entry = state.selected()?;
    if entry.offers(Action::Wake) {
        Some(Command::RunAndAttach(Request::Session(SessionRequest::new(entry, Action::Wake))))
    } else if entry.offers(Action::Restore) {
        state.complain(format!("{} is not running; press r to restore it", entry.view.label));
        None
    } else {
        Some(Command::Attach(entry.view.id.clone()))
    }
}

/// Chooses the first of the actions that the selected session offers.
fn act(state: &mut Dashboard, actions: &[Action]) -> Option<Command> {
    let entry = state.selected()?;
    let name = &entry.view.label;
    let Some(&action) = actions.iter().find(|action| entry.offers(**action)) else {
        state.complain(format!("cannot {} {name}: it is {}", actions[0].word(), entry.status));
        return None;
    };
    Some(Command::Ask(SessionRequest::new(entry, action)))
}
