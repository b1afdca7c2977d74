//! Gemini CLI. Nothing that it holds open names its chat, but it logs each line typed under the id
//! that it started with.

mod arguments;
mod chat;
mod project;
mod report;
mod screen;
mod tie;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::Value;

use super::adapter::{self, Agent, StoredConversation};
use super::conversation_files::{Files, Form, Members};
use super::description::{Description, OpenMode};
use super::probe::Probe;
use super::recognition::{self, Recognition};
use super::{files, screen_text};
use crate::host::{Process, Processes};
use crate::model::{
    Activity, Conversation, Details, Environment, ExitEvidence, Input, OsText, Report, Session,
    Trace,
};
use project::{Project, Said};

#[derive(derive_more::AsRef)]
pub struct Gemini(pub Description);

impl Gemini {
    fn project(&self, session: &Session) -> Project {
        Project::for_directory(&self.home_of(session), session.cwd.path())
    }

    /// What was typed into the session's last process.
    fn typed_into(&self, session: &Session) -> Vec<project::Typed> {
        let started = session.run.as_ref().map_or(Timestamp::MAX, |run| run.started);
        let mut typed = self.project(session).typed_since(started);
        let launch_id = tie::launch_id(session, &typed).map(str::to_owned);
        typed.retain(|line| Some(&line.session_id) == launch_id.as_ref());
        typed
    }
}

impl Agent for Gemini {
    fn recognise<'p>(&self, process: &'p Process, processes: &'p Processes) -> Recognition<'p> {
        recognition::by_command_line(&self.0, process, processes, report::runs_in_place)
    }

    fn report(&self, probe: &Probe) -> Report {
        report::report(probe)
    }

    fn details(&self, probe: &Probe) -> Details {
        let screen = (probe.screen)().unwrap_or_default();
        if (probe.title)().as_deref().and_then(report::activity) == Some(Activity::Asking) {
            let question = screen_text::boxed_question(&screen);
            return Details { question, input: Input::Unknown, ..Details::default() };
        }
        Details { input: screen::input(&screen), ..Details::default() }
    }

    fn exit_evidence(&self, session: &Session) -> ExitEvidence {
        let quit = self.typed_into(session).last().is_some_and(|line| line.said() == Said::Quit);
        ExitEvidence { trace: if quit { Trace::Quit } else { Trace::None }, report: None }
    }

    fn watched_paths(&self, session: &Session) -> Vec<PathBuf> {
        let project = self.project(session);
        vec![project.chats(), project.directory]
    }

    fn start_arguments(&self, _name: &str, args: Vec<OsText>) -> Vec<OsText> {
        arguments::with_new_id(&self.0, args)
    }

    fn arguments(&self, session: &Session, mode: OpenMode) -> Vec<OsText> {
        let typed = self.project(session).typed_since(session.launch.at);
        let was_prompt = |word: &OsText| typed.iter().any(|line| *word == *line.message);
        arguments::to_open(&self.0, &session.launch.args, mode, session.mode.as_deref(), was_prompt)
    }

    fn files(&self, session: &Session, conversation: &Conversation) -> Option<Files> {
        let transcript = self.project(session).locate(conversation);
        let sub_agents = transcript.with_file_name(&conversation.id);
        let files = Files::new(transcript, Form::AppendedLines);
        Some(files.with("sub-agents", sub_agents, Members::All))
    }

    fn is_turn(&self, line: &[u8]) -> bool {
        chat::is_turn(line)
    }

    fn said(&self, line: &[u8]) -> Option<adapter::Said> {
        chat::said(line)
    }

    fn stored_conversations(&self, env: &Environment) -> io::Result<Vec<StoredConversation>> {
        let mut stored = Vec::new();
        for directory in files::list(&self.0.home(env).join("tmp"))? {
            let paths = files::list(&Project { directory }.chats())?.into_iter();
            for chat in paths.filter_map(|path| chat::Chat::read(path, std::iter::empty())) {
                stored.push(StoredConversation { id: chat.id.into(), transcript: chat.path });
            }
        }
        Ok(stored)
    }

    fn was_prompted_since(&self, session: &Session) -> bool {
        let project = self.project(session);
        let started = session.run.as_ref().map_or(Timestamp::MAX, |run| run.started);
        let Some(by_any) = project.try_typed_since(started) else { return true };
        let own = self.typed_into(session);
        let is_prompt = |said| matches!(said, Said::Prompt | Said::Load);
        let known = session.conversation.get();
        if known.is_none() && own.is_empty() {
            return by_any.iter().map(project::Typed::said).any(is_prompt);
        }
        let latest_first = own.iter().rev().map(project::Typed::said);
        latest_first.take_while(|said| *said != Said::Clear).any(is_prompt)
            || known.is_some_and(|known| chat::has_turns(&project.locate(known)))
    }

    fn directory_of(&self, transcript: &Path) -> Option<OsText> {
        Project { directory: transcript.parent()?.parent()?.into() }.root().map(OsText::new)
    }

    fn prepare_resume(&self, session: &Session, conversation: &Conversation) -> io::Result<()> {
        chat::make_resumable(&self.project(session).locate(conversation), &conversation.id)
    }

    fn import_path(&self, session: &Session, was: &Path) -> PathBuf {
        let slug = self.project(session).directory;
        ["tmp", files::name(&slug), "chats", files::name(was)].iter().collect()
    }

    fn will_ask_for_trust(&self, session: &Session) -> bool {
        let env = &session.launch.env;
        let settings: Value =
            files::json(&self.0.home(env).join("settings.json")).unwrap_or_default();
        let list = env.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH").map(|path| path.path().to_owned());
        let list = list.unwrap_or_else(|| self.0.home(env).join("trustedFolders.json"));
        let decided: HashMap<PathBuf, String> = files::json(&list).unwrap_or_default();
        let covers = |(folder, rule): (&PathBuf, &String)| {
            let parent = folder.parent().filter(|_| rule == "TRUST_PARENT");
            session.cwd.path().starts_with(parent.unwrap_or(folder))
        };
        settings["security"]["folderTrust"]["enabled"] != false
            && !env.contains_key("GEMINI_CLI_TRUST_WORKSPACE")
            && !self.0.options.has(&session.launch.args, &["--skip-trust"])
            && !decided.iter().any(covers)
    }

    /// Any start deletes a project's old chats and writes into another, so a rehearsal opens a copy
    /// in a home of its own.
    fn prepare_rehearsal(&self, session: &Session, scratch: &Path) -> io::Result<Environment> {
        let twin = scratch.join(".gemini");
        files::link_home(&self.home_of(session), &twin, &["tmp", "history", "projects.json"])?;
        if let Some(conversation) = session.conversation.get() {
            let chat = self.project(session).locate(conversation);
            let copy =
                Project::for_directory(&twin, session.cwd.path()).chats().join(files::name(&chat));
            files::copy(&chat, &copy)?;
            chat::make_resumable(&copy, &conversation.id)?;
        }
        Ok([("GEMINI_CLI_HOME".into(), OsText::new(scratch))].into())
    }
}
