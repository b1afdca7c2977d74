//! Puts the conversations, the work and the memory of an archive in place.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::result::Transfer;
use crate::agents;
use crate::context::Context;
use crate::copies::Stored;
use crate::format::{key, short_path, some_of};
use crate::model::{Checkout, Conversation, OsText, PathMap, Records, Session, Work, is_valid_id};
use crate::remote::git::{Placing, fingerprint};
use crate::store::archive::{DUMP, Manifest, Staging};
use crate::store::files;
use crate::store::vault::Arrival;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Import,
    Recovery,
    /// The session is recorded as closed, since only the side that it leaves may say when it starts.
    Move,
}

pub struct Arriving<'a> {
    pub context: &'a Context,
    pub records: &'a Records,
    pub staging: &'a Staging,
    pub manifest: &'a Manifest,
    pub map: &'a PathMap,
    pub purpose: Purpose,
}

/// The work, with this machine's paths.
pub fn mapped(work: &Work, map: &PathMap) -> Work {
    let mut work = work.clone();
    for checkout in &mut work.checkouts {
        checkout.path = map.path(&checkout.path);
    }
    work
}

/// The keys of what may be replaced here: what the session has taken from here, or left at a visit.
pub fn replaceable(records: &Records, session: &Session) -> Vec<String> {
    let is_visit = |other: &&Session| other.is_closed() && other.created == session.created;
    let visits = records.sessions.iter().filter(is_visit);
    visits.chain([session]).flat_map(|session| session.received.clone()).collect()
}

/// The keys of the checkouts that came along with another session's move, and that no session here is in.
pub fn spare_checkouts(records: &Records, work: &Work) -> Vec<String> {
    let open = records.sessions.iter().filter(|session| !session.is_closed());
    let used = Vec::from_iter(open.filter_map(|session| work.checkout_of(&session.cwd)));
    let mut keys = Vec::new();
    for spare in work.checkouts.iter().filter(|one| used.iter().all(|used| used.path != one.path)) {
        let prefix = key(spare.path.bytes());
        let received = records.sessions.iter().flat_map(|session| &session.received);
        keys.extend(received.filter_map(|key| key.strip_prefix(&prefix)).map(String::from));
    }
    keys
}

impl Arriving<'_> {
    fn replaceable(&self, session: &Session) -> Vec<String> {
        match self.purpose {
            Purpose::Recovery => Vec::new(),
            _ => replaceable(self.records, session),
        }
    }

    fn goes_ahead(&self, transfer: &Transfer) -> bool {
        !transfer.is_skipped() && (self.purpose != Purpose::Move || transfer.problems.is_empty())
    }

    /// Copies a conversation to the vault, if it is not open, and is ahead of the one that is here.
    pub fn copy_to_vault(
        &self,
        session: &Session,
        conversation: &Conversation,
        is_open: bool,
    ) -> Result<Arrival> {
        let id = &conversation.id;
        let staged = self.staging.of(&session.agent, id);
        let known = session.conversations().find(|known| known.id == *id).unwrap_or(conversation);
        let agent = agents::named(&session.agent)?;
        let arrival = match Stored::find(self.context, agent, session, known) {
            _ if !staged.is_dir() => Arrival::NothingNew,
            Some(stored) => stored.compare(&staged)?,
            None if staged.join(DUMP).is_file() && !is_open => Arrival::Ahead,
            None => Arrival::NothingNew,
        };
        if arrival == Arrival::Ahead && !is_open {
            self.context.store.vault_entry(&session.agent, id).accept(&staged)?;
        }
        Ok(arrival)
    }

    pub fn place_work(&self, transfers: &mut [Transfer]) {
        let works = self.manifest.work.iter().map(|work| mapped(work, self.map));
        let mut all: Vec<_> = works.enumerate().collect();
        // A repository that lies inside another comes after it.
        all.sort_by_key(|(_, work)| work.checkouts.first().map(|main| main.path.len()));
        let holder = |cwd: &OsText| {
            all.iter()
                .filter_map(|(number, work)| Some((work.checkout_of(cwd)?.path.len(), *number)))
                .max()
        };
        for (number, work) in &all {
            let is_in_it = |transfer: &&mut Transfer| {
                self.goes_ahead(transfer)
                    && holder(&transfer.session.cwd).is_some_and(|(_, own)| own == *number)
            };
            let mut users = Vec::from_iter(transfers.iter_mut().filter(is_in_it));
            if let Err(error) = self.place(*number, work, &mut users) {
                let problem = format!("its work was not put in place: {error:#}");
                users.iter_mut().for_each(|user| user.problems.push(problem.clone()));
            }
        }
    }

    fn place(&self, number: usize, work: &Work, users: &mut [&mut Transfer]) -> Result<()> {
        let Some(first) = users.first().and_then(|user| work.checkout_of(&user.session.cwd)) else {
            return Ok(());
        };
        // Programs run what is in hidden directories, so only the user can send an archive's files there.
        let to_check = work.checkouts.iter().filter(|_| self.purpose == Purpose::Import);
        for Checkout { path, .. } in to_check {
            let roots = self.map.0.iter().map(|(_, new)| new.as_path()).chain([Path::new("/")]);
            let mut below = roots.filter_map(|root| path.path().strip_prefix(root).ok());
            let is_hidden = |part: &OsStr| part.as_encoded_bytes().starts_with(b".");
            let main = &work.checkouts[0].path;
            let is_in_main = path.path().starts_with(main.path()) && path != main;
            ensure!(
                is_in_main || below.any(|rest| !rest.iter().any(is_hidden)),
                "{path} is in a hidden directory; name it with --map to allow that"
            );
        }
        let mut known =
            Vec::from_iter(users.iter().flat_map(|user| self.replaceable(&user.session)));
        if self.purpose == Purpose::Move {
            known.extend(spare_checkouts(self.records, work));
        }
        let directory = self.staging.work(number);
        let packs = files::walk(&directory)
            .map(|found| Ok(directory.join(found?.0)))
            .collect::<io::Result<Vec<_>>>()?;
        let mut placing = Placing::new(&self.context.store, work, &known, self.records)?;
        let left = placing.place(first, &packs)?;
        if self.purpose == Purpose::Move {
            let spare = work.checkouts.iter().filter(|other| other.path != first.path);
            let placed = spare.filter(|other| left.iter().all(|(path, _)| *path != other.path));
            let keys = placed.map(|other| key(other.path.bytes()) + &fingerprint(other));
            placing.received.extend(keys);
        }
        users[0].notes.append(&mut placing.notes);
        let left_out = left.iter().map(|(_, why)| format!("left out: a worktree, since {why}"));
        users[0].notes.extend(left_out);
        for user in users {
            user.session.received.extend(placing.received.clone());
            let own = work.checkout_of(&user.session.cwd).map_or(&first.path, |own| &own.path);
            match left.iter().find(|(path, _)| path == own) {
                Some((_, why)) => {
                    user.problems.push(format!("its work was not put in place: {why}"))
                }
                None => user.notes.push(format!("its work is in {}", short_path(own.path()))),
            }
        }
        Ok(())
    }

    pub fn merge_memories(&self, transfers: &mut [Transfer]) {
        let pairs = self.manifest.sessions.iter().zip(transfers);
        for (old, transfer) in pairs.filter(|(_, transfer)| self.goes_ahead(transfer)) {
            let Transfer { session, notes, problems, .. } = transfer;
            let project = self.manifest.memories.get(&old.id).filter(|_| is_valid_id(&old.id));
            let Some(project) = project else { continue };
            let directory =
                if session.cwd.path().is_dir() { &session.cwd } else { &self.map.path(project) };
            let Ok(agent) = agents::named(&session.agent) else { continue };
            let Some((_, memory)) = agent.memory(session, directory) else { continue };
            match self.merge(&self.staging.of("memory", &old.id), &memory, session) {
                Ok(both) if both.is_empty() => {}
                Ok(both) => notes.push(format!("its memory differs from what is in {}, so both are kept; the arriving one is {}", short_path(&memory), some_of(&both))),
                Err(error) => problems.push(format!("its memory was not put in place: {error}")),
            }
        }
    }

    /// Copies the files of `from` to `to`. Returns those that had to take another name.
    fn merge(&self, from: &Path, to: &Path, session: &mut Session) -> io::Result<Vec<String>> {
        let replaceable = self.replaceable(session);
        let mut renamed = Vec::new();
        for found in files::walk(from) {
            let mut name: PathBuf = found?.0;
            let source = files::join(from, &name);
            let key_of = |path: &Path| {
                let hash = files::hash(File::open(path)?)?;
                io::Result::Ok(key(&format!("{} {hash}", name.display())))
            };
            let (arriving, own) = (key_of(&source)?, files::if_found(key_of(&to.join(&name)))?);
            if own.as_ref().is_some_and(|own| *own != arriving && !replaceable.contains(own)) {
                name = name
                    .with_extension(format!("imported-{arriving:.6}"))
                    .with_added_extension(name.extension().unwrap_or_default());
                renamed.push(name.display().to_string());
            } else {
                session.received.push(arriving.clone());
            }
            let target = to.join(name);
            if own != Some(arriving) {
                files::make_directory(target.parent().unwrap_or(to))?;
                files::replace_with(&target, |file| {
                    io::copy(&mut File::open(&source)?, file).map(drop)
                })?;
            }
        }
        Ok(renamed)
    }
}
