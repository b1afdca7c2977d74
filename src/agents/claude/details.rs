//! What a live process is asking, what is in its prompt, and what work would end with it.

use super::registry::{self, Lookup};
use super::screen::Screen;
use super::worker::Job;
use super::{pending, report, transcript};
use crate::agents::probe::Probe;
use crate::model::{Activity, Conversation, Details, Input};

pub fn details(probe: &Probe) -> Details {
    let mut details = Details { input: Input::Unknown, ..Details::default() };
    let home = probe.home();
    let Lookup::Found(own) = registry::of(&home, probe.process) else {
        return details;
    };
    let holder = match &own.parked_job_id {
        None => Some(*own),
        Some(job) => Job::read(&home, job).worker.filter(|worker| worker.process().is_some()),
    };
    let Some(holder) = holder else {
        return details;
    };
    let brief = report::brief(&home, &holder);
    // The pane of a worker that is not watched shows the list of agents, or another of them.
    let screen = if holder.unwatched { None } else { (probe.styled_screen)() };
    let screen = screen.map(|text| Screen::parse(&text));
    match (brief.activity, screen) {
        (Some(Activity::Asking | Activity::Dialog), screen) => {
            details.question =
                screen.and_then(|screen| screen.question()).or(holder.waiting_for.clone());
        }
        (Some(_), Some(screen)) => details.input = screen.input(),
        _ => {}
    }

    let recorded = probe.session.and_then(|session| session.conversation.get());
    let cwd = brief.cwd.unwrap_or_default();
    let own = transcript::locate(&home, &cwd, &Conversation::new(&holder.session_id));
    // A worker has taken the scheduled tasks along before it has a transcript.
    let path = match recorded {
        Some(recorded) if !own.exists() => transcript::locate(&home, &cwd, recorded),
        _ => own,
    };
    details.pending = pending::list(&path, &holder);
    details
}
