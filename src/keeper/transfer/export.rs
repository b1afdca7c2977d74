//! Packing sessions and their conversations for another machine.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::Transfer;
use crate::agents::{self, Agent, Errand};
use crate::keeper::launch::environment;
use crate::keeper::launch::recipe::Recipe;
use crate::keeper::paste::shell_line;
use crate::keeper::{Halt, Keeper, Look};
use crate::model::{Conversation, OsText, Record, State};
use crate::store::archive::{self, DUMP, SIDE, Staging, TRANSCRIPT};
use crate::store::files;
use crate::{host, wait};

const ERRAND_PATIENCE: Duration = Duration::from_secs(120);

impl Keeper {
    /// No names means all that are not closed. `output` is absolute.
    pub fn export(&self, names: &[String], output: &Path, close: bool) -> Result<Vec<Transfer>> {
        let survey = self.snapshot()?;
        let mut ids = Vec::new();
        for name in names {
            ids.extend(survey.ledger.named(name)?.iter().map(|record| &record.id));
        }
        let chosen = |record: &&Record| match names {
            [] => record.machine == self.machine && record.state != State::Closed,
            _ => ids.contains(&&record.id),
        };
        let records: Vec<_> = survey.ledger.sessions.iter().filter(chosen).cloned().collect();
        ensure!(
            !records.is_empty(),
            "there is no session to export; `okaeri status --all` lists them"
        );
        // Nothing is closed until it is known that the archive can be written.
        let mut transfers = self.write_archive(records, output)?;
        if !close {
            return Ok(transfers);
        }
        let (callers, others): (Vec<_>, Vec<_>) = (transfers.iter_mut())
            .filter(|transfer| transfer.problems.is_empty())
            .partition(|transfer| survey.look.is_caller(&transfer.record));
        let is_working =
            |record: &Record, look: &Look| look.is_working(record).then(|| "it is working".into());
        for transfer in others {
            match self.put_away(
                &transfer.record.id,
                State::Closed,
                "it was moved by an export",
                is_working,
            ) {
                Ok(()) => transfer.outcome = "moved",
                Err(error) => transfer.problems.push(format!("{error:#}, so it was not closed")),
            }
        }
        let callers: Vec<_> = callers.iter().map(|caller| caller.record.id.clone()).collect();

        // Written again, with whatever they added before they ended.
        let ledger = self.store.read()?;
        let latest =
            |first: &Transfer| ledger.get(&first.record.id).unwrap_or(&first.record).clone();
        let again = self.write_archive(transfers.iter().map(latest).collect(), output);
        let again = again.context("the sessions are closed, and the archive may lack their last turns; export them again by name")?;
        for (transfer, again) in transfers.iter_mut().zip(again) {
            if transfer.problems.is_empty() {
                transfer.problems = again.problems;
            }
            if callers.contains(&transfer.record.id) {
                self.defer(Halt::Stop, &transfer.record.id)?;
                transfer.outcome = "moved";
                let note =
                    "it closes when this turn is over; the rest of the turn is not in the archive";
                transfer.notes.push(note.into());
            }
        }
        Ok(transfers)
    }

    fn write_archive(&self, records: Vec<Record>, output: &Path) -> Result<Vec<Transfer>> {
        let staging = self.store.staging()?;
        let mut transfers = Vec::new();
        for record in records {
            let agent = agents::named(&record.agent)?;
            let doubt = record.doubt.iter();
            let mut problems: Vec<_> = doubt
                .map(|doubt| format!("its conversation is not known: {}", doubt.why))
                .collect();
            let needed = self.conversation_to_resume(agent, &record);
            for conversation in record.conversations() {
                let staged = self.stage(agent, &record, conversation, &staging);
                let missing = staged
                    .with_context(|| format!("cannot copy the conversation of {}", record.name))?;
                problems.extend(missing.filter(|_| needed == Some(conversation)));
            }
            transfers.push(Transfer { record, outcome: "exported", notes: Vec::new(), problems });
        }
        let records = transfers
            .iter()
            .map(|transfer| Record { run: None, ..transfer.record.clone() })
            .collect();
        let packed = staging.pack(OsText::new(host::home()?), records, output);
        packed.with_context(|| format!("cannot write {}", output.display()))?;
        Ok(transfers)
    }

    /// Says why not, if the conversation is not to be had.
    fn stage(
        &self,
        agent: &dyn Agent,
        record: &Record,
        conversation: &Conversation,
        staging: &Staging,
    ) -> Result<Option<String>> {
        let directory = staging.of(&record.agent, &conversation.id);
        let copy = self.store.vault_entry(&record.agent, &conversation.id);
        let place =
            |from: &Path, to: &Path| io::copy(&mut File::open(from)?, &mut archive::create(to)?);
        if directory.exists() {
            return Ok(None);
        }
        let Some(of) = agent.files(record, conversation) else {
            let dump = directory.join(DUMP);
            if copy.dump().exists() {
                return Ok(place(&copy.dump(), &dump).map(|_| None)?);
            }
            let errand = Errand::Dump { id: &conversation.id };
            return Ok(run(record, errand, archive::create(&dump)?).err().map(|error| {
                _ = fs::remove_dir_all(&directory);
                format!("its conversation is not in the archive: {error:#}")
            }));
        };
        if self.is_lost(agent, record, conversation) {
            return Ok(Some("its transcript is gone, and there is no copy".into()));
        }
        let mut transcript = archive::create(&directory.join(TRANSCRIPT))?;
        copy.write_whole(&of.transcript, &|line| agent.is_turn(line), &mut transcript)?;
        for (name, live) in &of.side {
            for source in [live, &copy.side(name)] {
                for (path, _) in files::below(source) {
                    match place(&source.join(&path), &directory.join(SIDE).join(name).join(&path)) {
                        Err(error)
                            if matches!(
                                error.kind(),
                                io::ErrorKind::NotFound | io::ErrorKind::AlreadyExists
                            ) => {}
                        placed => _ = placed?,
                    }
                }
            }
        }
        Ok(None)
    }

    /// Hands an imported dump to its agent, unless that has the conversation already.
    pub(in crate::keeper) fn load_dump(
        &self,
        record: &Record,
        conversation: &Conversation,
    ) -> Result<()> {
        let file = &self.store.vault_entry(&record.agent, &conversation.id).dump();
        if !file.exists() {
            return Ok(());
        }
        let nowhere = || File::options().write(true).open("/dev/null");
        if run(record, Errand::Dump { id: &conversation.id }, nowhere()?).is_ok() {
            log::warn!(
                "{} has its conversation here already, so the imported one is not used",
                record.name
            );
        } else {
            run(record, Errand::Load { file }, nowhere()?)?;
        }
        Ok(fs::remove_file(file)?)
    }
}

/// The output goes straight to a file, since a conversation may be of any size.
fn run(record: &Record, errand: Errand, output: File) -> Result<()> {
    let recipe = match Recipe::new(record, &environment::of_login(environment::of_caller())) {
        Ok(recipe) => recipe,
        Err(obstacle) => bail!(obstacle.sentence()),
    };
    let args = recipe.agent.errand(errand).context("its agent cannot export conversations")?;
    let mut command = recipe.errand(record, &args);
    let null = std::process::Stdio::null;
    let mut agent = command.stdin(null()).stdout(output).stderr(null()).spawn()?;
    if wait::poll(ERRAND_PATIENCE, || agent.try_wait().transpose()).is_none() {
        agent.kill()?;
    }
    let status = agent.wait()?;
    ensure!(status.success(), "`{} {}` ended with {status}", record.agent, shell_line(&args));
    Ok(())
}
