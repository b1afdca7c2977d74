//! The side that a session leaves.

use std::fs::File;
use std::io;
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};

use super::messages::{Departure, Offer, Out};
use crate::context::Context;
use crate::model::plan::History;
use crate::model::{
    Move, Notice, OsText, ProblemKind, Session, SessionId, Want, When, Wish, names,
};
use crate::ops::pending::{self, Loss};
use crate::ops::requests;
use crate::ops::restore::{self, Selection};
use crate::ops::transfer::stage::{self, Staged};
use crate::remote::git::{Reading, Requirements};
use crate::remote::wire::{self, Pieces};
use crate::store::archive::{Manifest, Staging};
use crate::sync::snapshot::{self, Snapshot};
use crate::{agents, copies, host};

struct Source<'a> {
    context: &'a Context,
    id: SessionId,
    reading: Option<Reading>,
    required: Requirements,
    has_waited: bool,
    _lock: Option<File>,
}

/// Does what the driver says, until that goes away.
pub fn serve(context: &Context) -> Result<()> {
    let Out::Offer { name, is_dry_run } = wire::request()? else {
        bail!("it was not told which session")
    };
    let open = || {
        let id = names::find_one(&snapshot::preview(context)?.records, &name)?.id.clone();
        let lock = (!is_dry_run).then(|| context.store.take_over_lock(&id)).transpose()?;
        let required = Requirements::default();
        Ok(Source { context, id, reading: None, required, has_waited: false, _lock: lock })
    };
    let mut source = match open() {
        Ok(source) => source,
        Err(error) => return wire::answer(Err::<(), _>(error)),
    };
    wire::answer(source.offer())?;
    while let Ok(step) = wire::request() {
        match step {
            Out::Offer { .. } => wire::answer(source.offer()),
            Out::Approve(required) => wire::answer(source.approve(required)),
            Out::Leave(departure) => wire::answer(source.leave(departure)),
            Out::Send(sums) => match source.stage() {
                Ok((staging, manifest)) => {
                    wire::answer(Ok(()))?;
                    let mut pieces = Pieces::new(io::stdout().lock());
                    // The target refuses an archive that ends early.
                    let packed = staging.pack(manifest, Some(&sums), &mut pieces);
                    packed.unwrap_or_else(|error| log::error!("{error:#}"));
                    Ok(pieces.finish()?)
                }
                Err(error) => wire::answer(Err::<(), _>(error)),
            },
            Out::Close => wire::answer(source.close()),
            Out::TakeBack => wire::answer(source.take_back()),
            Out::Report(why) => wire::answer(context.store.change_session(&source.id, |session| {
                let what = format!("its move failed: {why}");
                let notice = Notice::new(ProblemKind::Refused, what, Notice::DISMISS);
                session.notices.push(notice.happened(host::clock().now));
            })),
        }?;
    }
    Ok(())
}

impl Source<'_> {
    fn look(&self) -> Result<(Session, Snapshot)> {
        let now = snapshot::preview(self.context)?;
        Ok((now.records.require(&self.id)?.clone(), now))
    }

    fn offer(&mut self) -> Result<Offer> {
        let (session, now) = self.look()?;
        let mut losses = pending::losses(&session, &now.scan);
        // The turn is waited for, and a schedule goes with the conversation.
        losses.retain(|loss| !matches!(loss, Loss::Turn | Loss::ScheduledTask(_)));
        let left_out = || format!("left out: {}", pending::list(&losses));
        let mut notes = Vec::from_iter((!losses.is_empty()).then(left_out));
        let mut read = || {
            let is_here = session.machine == self.context.machine;
            ensure!(is_here, "it is on another machine; move it from there");
            ensure!(
                !session.is_agent_server(),
                "it is a server, whose sessions are tied to this machine; start another there"
            );
            session.conversation.doubt().iter().try_for_each(|doubt| bail!("{doubt}"))?;
            let history = copies::history(self.context, agents::named(&session.agent)?, &session);
            ensure!(
                history != History::Lost,
                "its conversation cannot be found; `okaeri check` says more"
            );
            self.reading = stage::read_work(self.context, &session, &mut notes)?;
            self.reading.iter().try_for_each(|reading| ensure_at_rest(reading, &session))?;
            self.reading.as_ref().map_or(Ok(Vec::new()), Reading::recent_commits)
        };
        let read = read();
        Ok(Offer {
            installation: self.context.installation(),
            home: OsText::new(host::home()?),
            session: stage::for_archive(&session),
            is_closed: session.is_closed(),
            is_caller: now.scan.is_caller(&session),
            work: self.reading.as_ref().map(|reading| reading.work.clone()),
            refusal: read.as_ref().err().map(|error| format!("{error:#}")),
            recent_commits: read.unwrap_or_default(),
            notes,
        })
    }

    fn approve(&mut self, required: Requirements) -> Result<()> {
        let records = self.context.store.read()?;
        if let Some((reading, session)) = self.reading.take().zip(records.get(&self.id)) {
            let checkout =
                reading.work.checkout_of(&session.cwd).context("its checkout is gone")?;
            reading.ensure_meets(checkout, &required)?;
        }
        self.required = required;
        Ok(())
    }

    /// Parks the session, unless its turn goes on.
    fn leave(&mut self, Departure { host, installation, to }: Departure) -> Result<Option<String>> {
        let (session, _) = self.look()?;
        ensure!(!session.is_closed(), "it has been closed");
        if session.is_live() && session.mid_turn {
            if !std::mem::replace(&mut self.has_waited, true) {
                log::info!("waiting for the turn of {} to end", session.label());
            }
            std::thread::sleep(Duration::from_millis(400));
            return Ok(None);
        }
        // The end of the answer is still on its way to the transcript and the phone.
        let idle = host::clock().age_of(session.last_used);
        std::thread::sleep(Duration::from_secs(1).saturating_sub(idle));
        let (id, was_parked) = match session.wish.moved {
            Some(earlier) => (earlier.id, earlier.was_parked),
            None => (uuid::Uuid::new_v4().simple().to_string(), session.wish.want == Want::Parked),
        };
        let mut wish =
            requests::wish(Want::Parked, When::Now, &format!("it is being moved to {host}"));
        let by = wish.requester().cloned();
        wish.moved =
            Some(Box::new(Move { id: id.clone(), host, installation, to, was_parked, by }));
        requests::request(self.context, &self.id, &wish).map(|_| Some(id))
    }

    fn stage(&self) -> Result<(Staging, Manifest)> {
        let (staging, records) = (self.context.store.staging()?, self.context.store.read()?);
        let has_left = |session: &&Session| session.wish.moved.is_some() && !session.is_live();
        let session = records.get(&self.id).filter(has_left);
        let session = session.context("it has been started again meanwhile")?;
        let mut staged = Staged::new(self.context, vec![session.clone()], staging)?;
        staged.read_work(self.context);
        staged.transfers[0].problems.iter().try_for_each(|problem| bail!("{problem}"))?;
        if let Some(reading) = staged.readings.first() {
            ensure_at_rest(reading, session)?;
            staged.pack_work(0, &self.required.known())?;
        }
        Ok((staged.staging, staged.manifest))
    }

    fn close(&self) -> Result<()> {
        let records = self.context.store.read()?;
        let moved = records.get(&self.id).and_then(|session| session.wish.moved.clone());
        let moved = moved.context("it has been opened here again; stop one of the two")?;
        let mut wish =
            requests::wish(Want::Closed, When::Now, &format!("it was moved to {}", moved.host));
        wish.moved = Some(Box::new(Move { by: None, ..*moved }));
        requests::request(self.context, &self.id, &wish).map(drop)
    }

    fn take_back(&self) -> Result<()> {
        let mut is_to_start = false;
        self.context.store.change_session(&self.id, |session| {
            let is_parked = session.wish.want == Want::Parked;
            let Some(moved) = session.wish.moved.take_if(|_| is_parked) else { return };
            is_to_start = !moved.was_parked && !session.is_live();
            let wish = match moved.was_parked {
                true => Wish::new(Want::Parked, "it was parked"),
                false if is_to_start => {
                    requests::wish(Want::Up, When::Now, "its move was called off")
                }
                false => Wish::default(),
            };
            session.set_wish(wish, host::clock().now);
        })?;
        if is_to_start {
            for result in
                restore::restore(self.context, &Selection::only([&self.id]), &mut |_, _| {})?
            {
                let why = result.explanation();
                ensure!(!result.outcome.is_failure(), "it did not come back: {why}");
            }
        }
        Ok(())
    }
}

fn ensure_at_rest(reading: &Reading, session: &Session) -> Result<()> {
    let checkout = reading.work.checkout_of(&session.cwd);
    let Some(what) = checkout.and_then(|own| own.under_way.as_ref()) else { return Ok(()) };
    bail!("its repository is in the middle of {what}; finish that first")
}
