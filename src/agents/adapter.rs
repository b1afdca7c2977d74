//! What an agent needs code for. Where a method has a default, that follows the description.

use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::conversation_files::Files;
use super::description::{Description, OpenMode};
use super::probe::Probe;
use super::recognition::{self, Recognition};
use crate::host::{Process, Processes};
use crate::model::{
    Conversation, ConversationId, Details, Difference, Environment, ExitEvidence, Notice, OsText,
    Report, Session,
};

pub trait Agent: AsRef<Description> + Send + Sync {
    fn description(&self) -> &Description {
        self.as_ref()
    }

    /// The directory that holds a session's conversations and settings.
    fn home_of(&self, session: &Session) -> PathBuf {
        self.description().home(&session.launch.env)
    }

    // Finding the agent's processes, and reading how they are.

    /// Tells whether `process` is this agent. Asked of each process in a pane, outermost first.
    fn recognise<'p>(&self, process: &'p Process, processes: &'p Processes) -> Recognition<'p> {
        recognition::by_command_line(self.description(), process, processes, |_| false)
    }

    /// Reads the state of a live agent. Asked often, so it should cost a few file reads.
    fn report(&self, probe: &Probe) -> Report;

    /// Reads what costs more to find out about a live agent that is ready.
    fn details(&self, _probe: &Probe) -> Details {
        Details::default()
    }

    /// Reads what the session's process, now dead, left behind.
    fn exit_evidence(&self, _session: &Session) -> ExitEvidence {
        ExitEvidence::default()
    }

    /// The work that the session's files show to have been under way in its latest process.
    fn unfinished(&self, _session: &Session) -> Vec<Notice> {
        Vec::new()
    }

    /// Whether a draft that was seen has been sent since.
    fn has_sent(&self, _session: &Session, _draft: &str) -> bool {
        false
    }

    /// What to type to send a prompt. An error names a key that okaeri cannot press.
    fn submit_key(&self, _session: &Session) -> Result<String, String> {
        Ok("\r".into())
    }

    /// Whether the session's process may exit tidily when nobody has asked it to.
    fn exits_unasked(&self, _session: &Session) -> bool {
        false
    }

    /// Tells from a server's last lines whether another start can succeed.
    fn server_exit(&self, _last_words: &[String]) -> ServerExit {
        ServerExit::Temporary
    }

    /// The paths that change when this live session has something new to report, besides those in
    /// the description.
    fn watched_paths(&self, _session: &Session) -> Vec<PathBuf> {
        Vec::new()
    }

    /// The live processes to which the agent's daemon has given a conversation, each with its flags.
    fn background_jobs(&self, _env: &Environment) -> Vec<(u32, Vec<OsText>)> {
        Vec::new()
    }

    /// The processes, live and dead, in the agent's own list of them.
    fn registered(&self, _env: &Environment) -> Vec<Registered> {
        Vec::new()
    }

    // Reading and building its command lines.

    /// The arguments worth recording.
    fn replayable(&self, args: &[OsText]) -> Vec<OsText> {
        self.description().replayable(args)
    }

    /// The id that these arguments give to a new conversation.
    fn assigned_conversation(&self, _args: &[OsText]) -> Option<String> {
        None
    }

    /// Whether the permission mode `now` allows anything that `was` did not.
    fn is_wider(&self, now: &str, was: &str) -> bool {
        let rank = |mode| self.description().modes.iter().position(|known| known == mode);
        now != was && rank(now).zip(rank(was)).is_none_or(|(now, was)| now > was)
    }

    /// The mode that allows least. Nothing if its files always tell its mode, or it has none.
    fn narrowest_mode(&self) -> Option<&str> {
        self.description().modes.first().map(String::as_str)
    }

    /// Variables to leave out of a launch, since they would undo what was chosen in the session.
    fn dropped_variables(&self, _session: &Session) -> Vec<String> {
        Vec::new()
    }

    /// The keys that the session's flags or settings name, besides those in the description.
    fn key_variables(&self, _session: &Session) -> Vec<String> {
        Vec::new()
    }

    /// The conversation that these arguments open, if they name one.
    fn requested_conversation(&self, args: &[OsText]) -> Option<String> {
        self.description().conversation_in(args)
    }

    /// The arguments for `okaeri start`, given the user's.
    fn start_arguments(&self, _name: &str, args: Vec<OsText>) -> Vec<OsText> {
        args
    }

    /// The arguments for `okaeri start --server`, given the user's. Nothing if it has no server.
    fn server_arguments(
        &self,
        _name: &str,
        _args: Vec<OsText>,
        _env: &Environment,
        _directory: &Path,
    ) -> Option<Vec<OsText>> {
        None
    }

    /// A server's arguments without those that take up its last session.
    fn new_server_arguments(&self, args: &[OsText]) -> Vec<OsText> {
        args.to_vec()
    }

    /// The arguments that bring a session back.
    fn arguments(&self, session: &Session, mode: OpenMode) -> Vec<OsText>;

    // Its stored conversations.

    /// Where a conversation's files are, or belong if they are gone. Nothing if it is not files.
    fn files(&self, _session: &Session, _conversation: &Conversation) -> Option<Files> {
        None
    }

    /// Whether a line of a transcript is part of the conversation, as opposed to metadata.
    fn is_turn(&self, _line: &[u8]) -> bool {
        false
    }

    /// What the user or the agent said in a line of a transcript. Tool calls and results are not.
    fn said(&self, _line: &[u8]) -> Option<Said> {
        None
    }

    /// Whether a line says that the user has interrupted a turn.
    fn is_interruption(&self, _line: &[u8]) -> bool {
        false
    }

    /// All that was said in a conversation that is not JSON lines: in its file or directory, or in
    /// the file that the `dump` command wrote.
    fn said_in(&self, _path: &Path) -> io::Result<Vec<Said>> {
        Ok(Vec::new())
    }

    /// Every conversation in one of the agent's homes.
    fn stored_conversations(&self, _env: &Environment) -> io::Result<Vec<StoredConversation>> {
        Ok(Vec::new())
    }

    /// The directory that a stored conversation was last worked in.
    fn directory_of(&self, _transcript: &Path) -> Option<OsText> {
        None
    }

    /// The conversations in a home that ended without the user quitting, and when.
    fn interrupted(&self, _env: &Environment) -> io::Result<Vec<Interrupted>> {
        Ok(Vec::new())
    }

    /// Whether [`Agent::prepare_resume`] can write a transcript that is missing, from its origin.
    fn can_recreate(&self, _session: &Session, _conversation: &Conversation) -> bool {
        false
    }

    /// Whether a session that is on record as unprompted has had a prompt after all.
    fn was_prompted_since(&self, session: &Session) -> bool;

    /// After how many days the agent deletes a session's file that has not been modified.
    fn retention_days(&self, _session: &Session) -> Option<u64> {
        None
    }

    /// Repairs what the agent itself cannot resume from. No agent has the conversation open.
    fn prepare_resume(&self, _session: &Session, _conversation: &Conversation) -> io::Result<()> {
        Ok(())
    }

    /// The project that a directory belongs to, and the directory of the agent's notes about it.
    fn memory(&self, _session: &Session, _directory: &OsText) -> Option<(OsText, PathBuf)> {
        None
    }

    /// Where an imported session's transcript belongs, given where it was on the other machine.
    /// Both paths are relative to the agent's home.
    fn import_path(&self, _session: &Session, was: &Path) -> PathBuf {
        was.to_owned()
    }

    // Telling beforehand what would stop a launch.

    /// Whether the session depends on the agent's login, and not on a provider of the user's own.
    fn needs_login(&self, _session: &Session) -> bool {
        true
    }

    /// When the login in one of the agent's homes ends.
    fn login_expiry(&self, _env: &Environment) -> Option<Timestamp> {
        None
    }

    /// How the session will differ, for reasons of the agent's own.
    fn foreseen_differences(&self, _session: &Session) -> Vec<Difference> {
        Vec::new()
    }

    /// If the screen is the folder-trust dialog and nothing else: the next key towards its yes.
    fn key_to_trust(&self, _screen: &str) -> Option<&'static str> {
        None
    }

    /// Whether a start in the session's directory will ask if that is trusted.
    fn will_ask_for_trust(&self, _session: &Session) -> bool {
        false
    }

    /// The files that the session's arguments name and that must exist.
    fn required_files(&self, _session: &Session) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Prepares a rehearsal in the empty directory `scratch`, and returns the variables for it.
    fn prepare_rehearsal(&self, _session: &Session, _scratch: &Path) -> io::Result<Environment> {
        Ok(Environment::new())
    }
}

/// A process in the agent's own list of them.
#[derive(Clone, Debug, Default)]
pub struct Registered {
    pub pid: u32,
    pub start: u64,
    pub alive: bool,
    /// The tmux session that it started in, if it was interactive and in one.
    pub session_name: Option<String>,
    /// The most cautious arguments, for when the real ones were never seen.
    pub cautious_args: Vec<OsText>,
    /// It is a background job that the user started, and has no pane.
    pub is_job: bool,
    pub report: Report,
}

/// Why a server has exited.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ServerExit {
    /// For a reason that may pass, or for none that it gave.
    Temporary,
    /// The session that it was told to take up has expired.
    SessionExpired,
    /// It needs a login, or is not allowed to run. Another start would end the same way.
    Refused,
}

/// One message of a conversation.
#[derive(Clone, Debug, PartialEq)]
pub struct Said {
    pub speaker: Speaker,
    pub text: String,
    pub at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Speaker {
    User,
    Agent,
}

#[derive(Clone, Debug)]
pub struct StoredConversation {
    pub id: ConversationId,
    pub transcript: PathBuf,
}

/// A conversation that ended without the user quitting.
#[derive(Clone, Debug)]
pub struct Interrupted {
    pub conversation: Conversation,
    pub cwd: OsText,
    pub title: Option<String>,
    pub ended: Timestamp,
    /// The most cautious arguments, since the real ones are not known.
    pub cautious_args: Vec<OsText>,
}
