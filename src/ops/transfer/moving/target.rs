//! The side that a session comes to.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};

use super::messages::{In, Offer, Plan, Started};
use crate::context::Context;
use crate::environment::Shells;
use crate::format::{key, short_path};
use crate::launch::ResolvedCommand;
use crate::model::{
    Arrival, OsText, Outcome, PaneContent, ProblemKind, Records, Session, SessionId, State, Want,
    When,
};
use crate::ops::check::login;
use crate::ops::restore::{self, Selection};
use crate::ops::transfer::arriving::{self, Purpose};
use crate::ops::transfer::localise::localise;
use crate::ops::transfer::{import, stage};
use crate::ops::{requests, trust};
use crate::remote::git::{self, Placing};
use crate::remote::wire::{self, Pieces};
use crate::store::archive::Staging;
use crate::sync::snapshot::{self, Snapshot};
use crate::{agents, host, scan};

/// Why a session is closed that did not resume here. Any other that has the id of a move has arrived.
const CALLED_OFF: &str = "it did not resume here, so its move was called off";

struct Target<'a> {
    context: &'a Context,
    offer: Box<Offer>,
    /// What `--to` adds to the map of paths.
    given: Vec<(PathBuf, PathBuf)>,
    /// What this machine has of its conversations already.
    earlier: Option<Staging>,
    /// The record that this attempt has made.
    received: Option<SessionId>,
    lock: Option<File>,
}

/// Does what the driver says, until that goes away.
pub fn serve(context: &Context) -> Result<()> {
    let In::Check { offer, to, is_dry_run } = wire::request()? else {
        bail!("it was offered no session")
    };
    let mut target =
        Target { context, offer, given: Vec::new(), earlier: None, received: None, lock: None };
    wire::answer(target.plan(to, is_dry_run))?;
    while let Ok(step) = wire::request() {
        match step {
            In::Check { to, is_dry_run, .. } => wire::answer(target.plan(to, is_dry_run)),
            In::Receive => {
                let mut archive = Pieces::new(io::stdin().lock());
                let received = target.receive(&mut archive);
                io::copy(&mut archive, &mut io::sink())?;
                wire::answer(received)
            }
            In::Start { id, trust } => wire::answer(target.start(&id, trust)),
        }?;
    }
    Ok(())
}

fn arrived<'r>(records: &'r Records, move_id: &str) -> Option<&'r Session> {
    records.sessions.iter().find(|session| {
        session.wish.why != CALLED_OFF && session.received.iter().any(|key| key == move_id)
    })
}

impl Target<'_> {
    /// An error says nothing of whether the session runs here. A refusal says that this move has not started it.
    fn plan(&mut self, to: Option<OsText>, is_dry_run: bool) -> Result<Plan> {
        let (context, created) = (self.context, self.offer.session.created);
        if !is_dry_run {
            // Once an earlier attempt has been ended, nothing but this one can start the session.
            self.lock = Some(context.store.take_over_lock(&key(&created.to_string()))?);
            for session in context.store.read()?.sessions {
                if session.is_live() && session.wish.why == CALLED_OFF {
                    self.call_off(&session.id)?;
                }
            }
        }
        let now = snapshot::preview(context)?;
        let mut plan = Plan { installation: context.installation(), ..Plan::default() };
        if let Some(moved) = &self.offer.session.wish.moved
            && let Some(session) = arrived(&now.records, &moved.id)
        {
            return Ok(Plan { has_arrived: true, directory: session.cwd.clone(), ..plan });
        }
        let cwd = &self.offer.session.cwd;
        let checkout = self.offer.work.as_ref().and_then(|work| work.checkout_of(cwd));
        let top = checkout.map_or(cwd, |checkout| &checkout.path).path();
        // A session that was moved with --to goes back to where it was.
        let left = now.records.sessions.iter().rfind(|session| {
            let to = session.wish.moved.as_ref().and_then(|moved| moved.to.as_ref());
            session.created == created && to.is_some_and(|to| top.ends_with(to.path()))
        });
        let back = left.map(|left| git::top_of(left.cwd.path()).unwrap_or(left.cwd.path()));
        if let Some(to) = to.as_ref().map(OsText::path).or(back) {
            self.given = vec![(top.into(), host::home()?.join(to))];
        }
        plan.refusal =
            self.check(&now, &mut plan, is_dry_run).err().map(|error| format!("{error:#}"));
        Ok(plan)
    }

    fn check(&mut self, now: &Snapshot, plan: &mut Plan, is_dry_run: bool) -> Result<()> {
        let Snapshot { records, scan, .. } = now;
        let (context, map) = (self.context, import::path_map(&self.offer.home, &self.given)?);
        crate::context::tmux_program(records)?;
        let localised = localise(context, &self.offer.session, &map)?;
        localised.problems.iter().try_for_each(|problem| bail!("{problem}"))?;
        let (session, agent) = (localised.session, agents::named(&self.offer.session.agent)?);
        let (cwd, place) = (session.cwd.path(), short_path(session.cwd.path()));
        plan.directory.clone_from(&session.cwd);
        let is_ignored = context.config.ignore.covers(&session.name, cwd);
        ensure!(!is_ignored, "the config ignores its name or {place}");
        if let Some(id) = session.conversation.id() {
            let is_wanted = |owner: &&Session| {
                owner.wish.want == Want::Up && owner.arrival != Some(Arrival::Imported)
            };
            let owner = records.owner_of(id).filter(is_wanted).map(Session::label);
            let holder = owner.or_else(|| scan::open_conversations(records, scan).remove(id));
            if let Some(holder) = holder {
                bail!("its conversation is in {holder} already; stop that first");
            }
        }
        let work = self.offer.work.as_ref().map(|work| arriving::mapped(work, &map));
        let checkout = work.as_ref().and_then(|work| work.checkout_of(&session.cwd));
        if let Some((work, checkout)) = work.as_ref().zip(checkout) {
            let mut known = arriving::replaceable(records, &session);
            known.extend(arriving::spare_checkouts(records, work));
            plan.required = Placing::new(&context.store, work, &known, records)?
                .foresee(checkout, &self.offer.recent_commits)?;
        }
        ensure!(
            checkout.is_some() || cwd.is_dir(),
            "{place} is missing, and is no git repository; copy it there, or choose another with --to"
        );

        let nearest = cwd.ancestors().find(|above| above.is_dir()).unwrap_or(Path::new("/"));
        let mut trial = session.clone();
        trial.cwd = OsText::new(nearest);
        let command = ResolvedCommand::new(&trial, &Shells::new(context))?;
        if let Some(found) = command.differences.iter().find(|found| found.is_unsafe) {
            bail!("{}", found.problem);
        }
        if is_dry_run {
            plan.notes.extend(command.differences.iter().map(|found| found.problem.what.clone()));
        }
        let will_arrive = |file: &PathBuf| {
            checkout.is_some_and(|checkout| file.starts_with(checkout.path.path()))
        };
        let required = agent.required_files(&session);
        if let Some(file) = required.iter().find(|file| !file.exists() && !will_arrive(file)) {
            bail!("{}, which its flags name, is missing", file.display());
        }
        if !login::logged_out(context, [&trial]).is_empty() {
            bail!("{} is not logged in; {}", session.agent, agent.description().login_fix);
        }
        // A new repository does not inherit the trust of the directory that it is in.
        plan.may_ask_for_trust = agent.will_ask_for_trust(&session)
            || checkout.is_some_and(|checkout| !checkout.path.path().join(".git").exists());
        if !is_dry_run && agent.description().commands.dump.is_none() {
            let earlier = self.earlier.insert(context.store.staging()?);
            stage::stage_session(context, session, earlier);
            plan.sums = earlier.sums()?;
        }
        Ok(())
    }

    fn receive(&mut self, archive: impl io::Read) -> Result<Vec<String>> {
        let staging = self.context.store.staging()?;
        let manifest = staging.unpack(archive, self.earlier.take().as_ref())?;
        let [session] = &manifest.sessions[..] else { bail!("it was sent several sessions") };
        self.offer.session = session.clone();
        let taken = import::take_in(self.context, &staging, &manifest, &self.given, Purpose::Move);
        let transfer = taken?.remove(0);
        transfer.problems.iter().try_for_each(|problem| bail!("{problem}"))?;
        self.received = Some(transfer.session.id);
        Ok(transfer.notes)
    }

    /// Lets the session run here, if that has not been done yet, and tells how it is.
    fn start(&self, move_id: &str, trusts: bool) -> Result<Started> {
        let (context, offered) = (self.context, &self.offer.session);
        if let Some(id) = &self.received {
            let (mut edit, now) = (context.store.edit()?, host::clock().now);
            let is_earlier = |other: &Session| {
                other.id != *id
                    && other.created == offered.created
                    && other.agent == offered.agent
                    && !other.is_live()
            };
            let is_imported = |other: &Session| other.arrival == Some(Arrival::Imported);
            edit.records.sessions.retain(|other| !(is_earlier(other) && is_imported(other)));
            let mut events = Vec::new();
            for other in &mut edit.records.sessions {
                if is_earlier(other) && !other.is_closed() {
                    events.push(other.change(now, |other| {
                        other.wish.want = Want::Closed;
                        other.wish.why = "it has been moved here anew".into();
                    }));
                }
            }
            let mut earlier = edit.records.sessions.iter().filter(|other| is_earlier(other));
            if let Some(left) = earlier.rfind(|other| other.run.is_some()).cloned() {
                give_pane(&mut edit.records, &left, id);
            }
            let session = edit.records.require_mut(id)?;
            session.received.push(move_id.into());
            session.arrival = None;
            let wish = requests::wish(Want::Up, When::Now, "it was moved here");
            events.push(session.set_wish(wish, now));
            edit.commit(&events)?;
        }
        let look = || {
            let now = snapshot::preview(context)?;
            let session = arrived(&now.records, move_id).context("it has been forgotten")?;
            anyhow::Ok((session.clone(), now.scan))
        };
        let (mut session, mut scan) = look()?;
        // What a person has done with it here since an earlier attempt is not undone.
        if self.received.is_none()
            && (session.wish.want != Want::Up || session.last_used != offered.last_used)
        {
            return Ok(Started::Yes { label: session.label(), notes: Vec::new() });
        }
        let (mut notes, mut unverified) = (Vec::new(), None);
        if !session.is_live() {
            for result in
                restore::restore(context, &Selection::only([&session.id]), &mut |_, _| {})?
            {
                let reason = Vec::from_iter(result.reason.clone());
                notes = [reason, result.last_words.clone(), result.remarks()].concat();
                unverified = matches!(result.outcome, Outcome::Blocked | Outcome::Running)
                    .then_some(result.explanation());
            }
            (session, scan) = look()?;
        }
        if trusts && session.waits_for_trust() {
            trust::accept(context, &session.id, &trust::dialog(&session, &scan)?.text)?;
            notes = session.differences.iter().map(|found| found.problem.what.clone()).collect();
            notes.push("its trust dialog was answered with yes".into());
            session = look()?.0;
        }
        let (label, reason) = (session.label(), session.reason().unwrap_or_default());
        let has_conversation = (offered.conversation.is_unprompted()
            || session.conversation.id() == offered.conversation.id())
            && session.notices.iter().all(|notice| notice.kind != ProblemKind::Fresh);
        Ok(match (session.state(), unverified) {
            (State::Running, _) if has_conversation => Started::Yes { label, notes },
            (State::Blocked, _) => {
                Started::Waits { label, why: reason, at_trust_dialog: session.waits_for_trust() }
            }
            (State::Waiting, Some(why)) => Started::Waits { label, why, at_trust_dialog: false },
            _ => {
                self.call_off(&session.id)?;
                let why = session.reason().unwrap_or("it came up without its conversation".into());
                Started::No(if notes.is_empty() { why } else { notes.join("; ") })
            }
        })
    }

    fn call_off(&self, id: &SessionId) -> Result<()> {
        requests::request(self.context, id, &requests::wish(Want::Closed, When::Now, CALLED_OFF))
            .map(drop)
    }
}

/// Gives a session that comes back the pane that it left, and so its name.
fn give_pane(records: &mut Records, left: &Session, id: &SessionId) {
    for session in &mut records.sessions {
        if session.id == *id {
            (session.place, session.run) = (left.place.clone(), left.run.clone());
        } else if session.id == left.id {
            session.run = None;
        }
    }
    let windows = records.workspaces.iter_mut().flat_map(|workspace| &mut workspace.windows);
    for pane in windows.flat_map(|window| &mut window.panes) {
        if pane.holds == PaneContent::Agent(left.id.clone()) {
            pane.holds = PaneContent::Agent(id.clone());
        }
    }
}
