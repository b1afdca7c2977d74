//! Tells the two sides of a move what to do next.

use std::io::{self, BufWriter, Write};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::messages::{Departure, In, Offer, Out, Plan, Started};
use crate::host;
use crate::model::{OsText, shell};
use crate::remote::ssh::{Connection, GREETING_LIMIT};
use crate::remote::wire::{Call, Pieces};

pub struct MoveRequest {
    pub name: String,
    /// Nothing stands for this machine.
    pub source: Option<String>,
    pub target: Option<String>,
    pub to: Option<OsText>,
    pub trust: bool,
    pub is_dry_run: bool,
    /// It goes on after the command that asked for it.
    pub is_detached: bool,
}

#[derive(Default)]
pub struct Report {
    pub directory: OsText,
    pub notes: Vec<String>,
}

pub enum Moved {
    Would,
    /// It was asked for from inside the session, so only the checks have been made.
    AfterTurn,
    /// With its label there.
    Yes(String),
    Already,
}

pub fn run(request: &MoveRequest, report: &mut Report) -> Result<Moved> {
    let mut source = connect(request.source.as_deref(), Call::MoveOut)?;
    source.send(&Out::Offer { name: request.name.clone(), is_dry_run: request.is_dry_run })?;
    let target = connect(request.target.as_deref(), Call::MoveIn);
    let offer: Offer = source.receive()?;
    let host = &request.target.clone().unwrap_or_else(host::hostname);
    let moved = target.and_then(|target| {
        Driver { request, host, offer: &offer, source: &mut source, target }.run(report)
    });
    if let (Err(error), true) = (&moved, request.is_detached) {
        source.ask::<()>(&Out::Report(format!("{error:#}")))?;
    }
    moved
}

fn connect(host: Option<&str>, call: Call) -> Result<Connection> {
    let mut connection = Connection::open(host, GREETING_LIMIT)
        .with_context(|| host.unwrap_or("this machine").to_owned())?;
    let prefix = host.map(|host| format!("{host}: ")).unwrap_or_default();
    connection.relay_messages(move |line| log::info!("{prefix}{line}"));
    connection.set_limit(Duration::MAX);
    connection.send(&call).map(|()| connection)
}

struct Driver<'a> {
    request: &'a MoveRequest,
    /// What messages call the target.
    host: &'a str,
    offer: &'a Offer,
    source: &'a mut Connection,
    target: Connection,
}

impl Driver<'_> {
    fn run(mut self, report: &mut Report) -> Result<Moved> {
        let Self { request, offer, host, .. } = self;
        let earlier = offer.session.wish.moved.as_deref();
        let to = request.to.clone().or(earlier.and_then(|earlier| earlier.to.clone()));
        let is_dry_run = request.is_dry_run;
        let check = In::Check { offer: Box::new(offer.clone()), to: to.clone(), is_dry_run };
        let plan: Plan = self.target.ask(&check).with_context(|| host.to_owned())?;
        ensure!(plan.installation != offer.installation, "it is on {host} already");
        if let Some(earlier) = earlier.filter(|earlier| earlier.installation != plan.installation) {
            let other = &earlier.host;
            bail!("it was moved to {other}, and may be running there; finish that move first");
        }
        let arrived = earlier.filter(|_| plan.has_arrived);
        if offer.is_closed {
            return arrived.map(|_| Moved::Already).context("it is closed; restore it first");
        }
        report.directory.clone_from(&plan.directory);
        let id = match arrived {
            Some(_) if is_dry_run => return Ok(Moved::Would),
            Some(earlier) => earlier.id.clone(),
            None => {
                self.approve(&plan).map_err(|error| self.take_back(error))?;
                report.notes = [offer.notes.clone(), plan.notes.clone()].concat();
                if is_dry_run {
                    report.notes.extend(plan.may_ask_for_trust.then(|| "its agent may ask whether the directory is trusted; --trust answers Claude Code".into()));
                    return Ok(Moved::Would);
                } else if offer.is_caller && !request.is_detached {
                    ensure!(
                        request.trust || !plan.may_ask_for_trust,
                        "it may stop at the trust dialog there, out of your reach; add --trust"
                    );
                    return Ok(Moved::AfterTurn);
                }
                self.send(plan, to, report).map_err(|error| self.take_back(error))?
            }
        };
        let unsure = || {
            format!("it may be running on {host}, and stays parked here; run this again to finish")
        };
        match self.target.ask(&In::Start { id, trust: request.trust }).with_context(unsure)? {
            Started::Yes { label, notes } => {
                report.notes.extend(notes);
                let unfinished = || {
                    format!(
                        "it runs on {host}, and is still parked where it was; run this again to finish"
                    )
                };
                self.source.ask::<()>(&Out::Close).with_context(unfinished)?;
                Ok(Moved::Yes(label))
            }
            Started::Waits { at_trust_dialog: true, .. } if !request.trust => bail!(
                "it is waiting at the trust dialog on {host}, and is parked here; run this again with --trust to answer yes"
            ),
            Started::Waits { label, why, .. } => {
                let attach = shell::okaeri("attach", &label, &[]);
                bail!(
                    "it is on {host}, but {why}; see `{attach}` there, and then run this again. Until then it is parked here"
                )
            }
            Started::No(why) => Err(self.take_back(anyhow!("it did not resume on {host}: {why}"))),
        }
    }

    fn approve(&mut self, plan: &Plan) -> Result<()> {
        self.offer.refusal.iter().try_for_each(|why| bail!("{why}"))?;
        plan.refusal.iter().try_for_each(|why| bail!("on {}: {why}", self.host))?;
        self.source.ask(&Out::Approve(plan.required.clone()))
    }

    /// Parks the session, and has the target take it in. Returns the id of the move.
    fn send(&mut self, plan: Plan, to: Option<OsText>, report: &mut Report) -> Result<String> {
        let leave =
            Out::Leave(Departure { host: self.host.into(), installation: plan.installation, to });
        let id = loop {
            if let Some(id) = self.source.ask(&leave)? {
                break id;
            }
        };
        self.source.ask::<()>(&Out::Send(plan.sums))?;
        let (mut archive, told) =
            (Pieces::new(&mut self.source.output), self.target.send(&In::Receive));
        let mut pieces = Pieces::new(self.target.input.as_mut().context("it has ended")?);
        let mut relay = || {
            let mut output = BufWriter::with_capacity(1 << 18, &mut pieces);
            io::copy(&mut archive, &mut output).and_then(|_| output.flush())
        };
        let relayed = told.and_then(|()| Ok(relay()?)).and_then(|()| Ok(pieces.finish()?));
        // The source answers again only once it has sent all.
        io::copy(&mut archive, &mut io::sink())
            .context("the connection to the session's machine was lost")?;
        let taken = relayed.context("the connection was lost").and_then(|()| self.target.receive());
        let notes: Vec<String> = taken.with_context(|| format!("on {}", self.host))?;
        report.notes.extend(notes);
        Ok(id)
    }

    /// For when it is certain that the target does not run it.
    fn take_back(&mut self, error: anyhow::Error) -> anyhow::Error {
        match (!self.request.is_dry_run).then(|| self.source.ask::<()>(&Out::TakeBack)) {
            Some(Err(other)) => anyhow!("{error:#}; and where it was, {other:#}; run this again"),
            _ => anyhow!("{error:#}. It stays where it was"),
        }
    }
}
