//! Claude Code. Its registry ties each process to a conversation exactly.

mod arguments;
mod choices;
mod details;
mod exit;
mod fork;
mod history;
mod keys;
mod line;
mod mode;
mod pending;
mod registry;
mod report;
mod screen;
mod server;
mod settings;
mod stored;
mod transcript;
mod unfinished;
mod worker;

use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::adapter::{Agent, Interrupted, Registered, Said, ServerExit, StoredConversation};
use super::command_line;
use super::conversation_files::{Files, Form, Members};
use super::description::{Description, OpenMode};
use super::probe::Probe;
use super::recognition::{Recognition, runs_program};
use crate::host::{Process, Processes};
use crate::model::{
    Conversation, ConversationState, Details, Difference, Environment, ExitEvidence, Launch,
    Notice, OsText, Report, Session, is_valid_id,
};
use arguments::Chosen;
use line::Line;

#[derive(derive_more::AsRef)]
pub struct Claude(pub Description);

impl Agent for Claude {
    fn recognise<'p>(&self, process: &'p Process, processes: &'p Processes) -> Recognition<'p> {
        let entry = |process: &Process| registry::of(&self.0.home(process.env()), process).ok()?;
        let args = command_line::arguments_of(process);
        let is_agent = |p: &&Process| runs_program(&self.0, p) || entry(p).is_some();
        let interactive = match entry(process) {
            Some(entry) => {
                (entry.is_interactive() || server::is_server(&self.0, args))
                    && !self.0.options.has(args, arguments::AS_TEAMMATE)
                    && !self.0.options.has(args, arguments::IN_CLOUD)
            }
            None if !runs_program(&self.0, process) => return Recognition::No,
            // A wrapper may have the agent's name, too.
            None if process.is_shell() && processes.descendants(process).iter().any(is_agent) => {
                return Recognition::No;
            }
            None => self.0.is_interactive(args) || server::is_server(&self.0, args),
        };
        if interactive { Recognition::Interactive(process) } else { Recognition::NotInteractive }
    }

    fn report(&self, probe: &Probe) -> Report {
        if server::is_server(&self.0, probe.args()) {
            server::report(probe)
        } else {
            report::report(probe)
        }
    }

    fn details(&self, probe: &Probe) -> Details {
        details::details(probe)
    }

    fn unfinished(&self, session: &Session) -> Vec<Notice> {
        unfinished::list(&self.home_of(session), session)
    }

    fn has_sent(&self, session: &Session, draft: &str) -> bool {
        !draft.is_empty() && history::was_sent(&self.home_of(session), session, draft)
    }

    fn submit_key(&self, session: &Session) -> Result<String, String> {
        keys::submit(&self.home_of(session))
    }

    fn exits_unasked(&self, session: &Session) -> bool {
        let args = &session.launch.args;
        // A server that was told to serve one session exits when that ends.
        server::is_server(&self.0, args)
            && self.0.options.value(args, &["--spawn"]).is_none_or(|mode| mode != "session")
    }

    fn server_exit(&self, last_words: &[String]) -> ServerExit {
        server::exit(last_words)
    }

    fn exit_evidence(&self, session: &Session) -> ExitEvidence {
        if server::is_server(&self.0, &session.launch.args) {
            return ExitEvidence::default();
        }
        exit::evidence(&self.0, &self.home_of(session), session)
    }

    fn background_jobs(&self, env: &Environment) -> Vec<(u32, Vec<OsText>)> {
        worker::jobs(&self.0.home(env))
    }

    fn registered(&self, env: &Environment) -> Vec<Registered> {
        let home = self.0.home(env);
        let entries: Vec<_> = registry::entries(&home).collect();
        let describe = |entry: &registry::Entry| {
            let alive = entry.process().is_some();
            let is_child = || entries.iter().any(|other| entry.is_child_of(other));
            let session_name = entry.session_name().filter(|_| alive || !is_child());
            let mut report = report::brief(&home, entry);
            if entry.is_worker() {
                report.title = entry.name.clone();
            }
            // It is no obstacle to a resume, which ends it.
            if alive && worker::is_abandoned(&home, entry, &entries) {
                report.conversation = ConversationState::Unseen;
            } else if !alive && entry.parked_job_id.is_some() {
                report = report::from_entry(&self.0, &home, entry, None, None);
            }
            Registered {
                pid: entry.pid,
                start: entry.start().unwrap_or_default(),
                alive,
                session_name: session_name.map(str::to_owned),
                cautious_args: arguments::cautious(session_name.filter(|_| report.is_linked())),
                is_job: entry.is_worker() && !worker::has_pane(entry, &entries),
                report: Report { mode: None, ..report },
            }
        };
        entries.iter().map(describe).collect()
    }

    fn replayable(&self, args: &[OsText]) -> Vec<OsText> {
        // A server takes no prompt, and its `--session-id` limits it to one session.
        if server::is_server(&self.0, args) { args.to_vec() } else { self.0.replayable(args) }
    }

    fn start_arguments(&self, name: &str, args: Vec<OsText>) -> Vec<OsText> {
        let is_linked = server::is_server(&self.0, &args)
            || self.0.options.has(&args, arguments::REMOTE_CONTROL);
        if is_linked { args } else { [arguments::remote_control(name), args].concat() }
    }

    fn key_variables(&self, session: &Session) -> Vec<String> {
        const AWS: &str = "AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_PROFILE";
        const GOOGLE: &str = "GOOGLE_APPLICATION_CREDENTIALS";
        let providers = [("CLAUDE_CODE_USE_BEDROCK", AWS), ("CLAUDE_CODE_USE_VERTEX", GOOGLE)];
        // Most sessions have none of these, and reading the settings is then spared.
        let Launch { env, variables, .. } = &session.launch;
        let has = |name: &str| {
            env.contains_key(name)
                || variables.hashes.contains_key(name)
                || variables.sources.contains_key(name)
        };
        let is_used = |(switch, names): &(&str, &str)| {
            names.split(' ').any(has) && settings::is_set(&self.home_of(session), env, switch)
        };
        let used = providers.into_iter().filter(is_used);
        used.flat_map(|(_, names)| names.split(' ')).map(String::from).collect()
    }

    fn server_arguments(
        &self,
        name: &str,
        args: Vec<OsText>,
        env: &Environment,
        directory: &Path,
    ) -> Option<Vec<OsText>> {
        Some(server::for_start(&self.0, name, args, settings::has_spawn_mode(env, directory)))
    }

    fn new_server_arguments(&self, args: &[OsText]) -> Vec<OsText> {
        server::without_session(&self.0, args)
    }

    fn arguments(&self, session: &Session, mode: OpenMode) -> Vec<OsText> {
        if server::is_server(&self.0, &session.launch.args) {
            return session.launch.args.clone();
        }
        let home = self.home_of(session);
        let has = |options: &[&str]| self.0.options.has(&session.launch.args, options);
        let last = choices::last(&home, session);
        let mut chosen = Chosen {
            model: choices::model_to_pass(self, session, &last),
            directories: last.directories,
            ..Chosen::default()
        };
        chosen.directories.retain(|path| can_add(session, path));
        if let Some(conversation) =
            session.conversation.get().filter(|_| !session.wish.has_new_flags())
        {
            let path = transcript::locate(&home, &session.cwd, conversation);
            if session.mode.is_none() || has(&["-n", "--name"]) {
                (chosen.mode, chosen.name) = transcript::mode_and_name(&path);
            }
            chosen.link_is_off =
                session.had_link && transcript::link_was_turned_off(&path, session.launch.at);
        }
        if has(&["--effort"]) {
            chosen.effort = history::last_argument(&home, session, "/effort");
        }
        let was_prompt = |word: &OsText| history::was_first_prompt(&home, session, word);
        arguments::to_open(&self.0, session, mode, &chosen, was_prompt)
    }

    fn files(&self, session: &Session, conversation: &Conversation) -> Option<Files> {
        let home = self.home_of(session);
        let transcript = transcript::locate(&home, &session.cwd, conversation);
        let side = transcript.with_extension("");
        let slug = transcript::last_message(&transcript).and_then(|message| message.slug);
        let plans =
            Vec::from_iter(slug.filter(|slug| is_valid_id(slug)).map(|slug| (slug + ".md").into()));
        let own = |name: &str| home.join(name).join(&*conversation.id);
        Some(
            Files::new(transcript, Form::AppendedLines)
                .with("session", side, Members::All)
                .with("file-history", own("file-history"), Members::All)
                .with("session-env", own("session-env"), Members::Secret)
                .with("tasks", own("tasks"), Members::UntilDeleted)
                .with("uploads", own("uploads"), Members::All)
                .with("plans", home.join("plans"), Members::Only(plans)),
        )
    }

    fn is_turn(&self, line: &[u8]) -> bool {
        Line::parse(line).is_turn()
    }

    fn said(&self, line: &[u8]) -> Option<Said> {
        line::said(line)
    }

    fn is_interruption(&self, line: &[u8]) -> bool {
        line::is_interruption(line)
    }

    fn stored_conversations(&self, env: &Environment) -> io::Result<Vec<StoredConversation>> {
        stored::conversations(&self.0.home(env))
    }

    fn directory_of(&self, transcript: &Path) -> Option<OsText> {
        stored::directory_of(transcript)
    }

    fn interrupted(&self, env: &Environment) -> io::Result<Vec<Interrupted>> {
        stored::interrupted(&self.0.home(env))
    }

    fn can_recreate(&self, session: &Session, conversation: &Conversation) -> bool {
        fork::can_recreate(&self.home_of(session), session, conversation)
    }

    fn prepare_resume(&self, session: &Session, conversation: &Conversation) -> io::Result<()> {
        let home = self.home_of(session);
        worker::end_abandoned(&home, session, &conversation.id)?;
        fork::recreate(&home, session, conversation)?;
        let path = transcript::locate(&home, &session.cwd, conversation);
        transcript::choose_newest_branch(&path, &conversation.id)
    }

    fn was_prompted_since(&self, session: &Session) -> bool {
        let home = self.home_of(session);
        session.conversation.get().is_some_and(|conversation| {
            history::shows_prompt(&home, &conversation.id)
                || transcript::shows_prompt(&transcript::locate(&home, &session.cwd, conversation))
        })
    }

    fn retention_days(&self, session: &Session) -> Option<u64> {
        let directories = [session.cwd.path(), session.launch.directory.path()];
        let given = arguments::settings(&self.0, &session.launch);
        Some(settings::retention_days(&self.home_of(session), &directories, given.as_deref()))
    }

    fn memory(&self, session: &Session, directory: &OsText) -> Option<(OsText, PathBuf)> {
        let project = OsText::new(settings::project_root(directory.path()));
        let memory = self.home_of(session).join(transcript::project(&project)).join("memory");
        Some((project, memory))
    }

    fn import_path(&self, session: &Session, was: &Path) -> PathBuf {
        transcript::project(&session.cwd).join(was.file_name().unwrap_or_default())
    }

    fn login_expiry(&self, env: &Environment) -> Option<Timestamp> {
        settings::login_expiry(&self.0.home(env))
    }

    fn key_to_trust(&self, screen: &str) -> Option<&'static str> {
        keys::to_trust(screen)
    }

    fn will_ask_for_trust(&self, session: &Session) -> bool {
        let added = arguments::paths(&self.0, &session.launch, &["--add-dir"]);
        let added = added.iter().map(PathBuf::as_path).filter(|path| path.exists());
        !settings::trusts_all(&session.launch.env, std::iter::once(session.cwd.path()).chain(added))
    }

    fn foreseen_differences(&self, session: &Session) -> Vec<Difference> {
        let given = self.0.options.values(&session.launch.args, &["--add-dir"]);
        let home = self.home_of(session);
        let added = choices::last(&home, session).directories;
        let lost = added.iter().filter(|path| !can_add(session, path) && !given.contains(path));
        let named = |path| {
            let what = format!(
                "it had added the directory {path}, which is gone or is trusted for one run only"
            );
            Difference::named(what, format!("type `/add-dir {path}` in it"))
        };
        lost.map(named).chain(worker::provider_difference(&home, session)).collect()
    }

    fn required_files(&self, session: &Session) -> Vec<PathBuf> {
        arguments::paths(&self.0, &session.launch, arguments::FILES)
    }

    /// The user's settings may turn Remote Control on for every session; this keeps it off.
    fn prepare_rehearsal(&self, _session: &Session, _scratch: &Path) -> io::Result<Environment> {
        Ok([("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC".into(), "1".into())].into())
    }
}

/// Whether `--add-dir` takes a directory without a question, at which a launch would stop.
fn can_add(session: &Session, path: &OsText) -> bool {
    path.path().is_dir() && settings::trusts_all(&session.launch.env, [path.path()].into_iter())
}
