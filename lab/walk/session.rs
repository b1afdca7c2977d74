//! One session, and what the walk knows of it without asking okaeri.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use okaeri_lab::mock_api::Turn;
use okaeri_lab::process::Variables;
use okaeri_lab::{Pane, Sandbox, Value, wait_for, wait_until};

use crate::by_hand;
use crate::launches::Way;

/// In a history, this stands for the summary that `/compact` leaves.
pub const SUMMARY: &str = "summary";

pub struct Session<'a> {
    pub sandbox: &'a Sandbox,
    pub name: String,
    pub way: &'static Way,
    pub pane: Pane<'a>,
    /// The prompts that the mock must be shown next, each by its first word.
    pub history: Vec<String>,
    /// The conversations that it has left in its present directory, with their histories.
    pub earlier: Vec<(String, Vec<String>)>,
    /// How the session's first request was made. Every later one must be made alike.
    request: Option<Request>,
    /// The tools that a worker has had. A conversation that was in the worker keeps them.
    pub worker_tools: Vec<String>,
    /// Whether there has been a change that only the screen shows.
    pub changed_on_screen: bool,
    /// The value for `--model` that its requests have to fit.
    pub model: String,
    pub added_directory: Option<PathBuf>,
    /// The variables of a pane that was opened by hand when its process began.
    pub by_hand: Variables,
    pub is_fork: bool,
    pub kills: usize,
    /// Whether its last prompt is one that is never answered.
    pub is_mid_turn: bool,
}

/// What a request shows of a session, besides its history and model.
#[derive(Debug, PartialEq)]
struct Request {
    key: String,
    tools: Vec<String>,
    has_added_system_prompt: bool,
}

impl<'a> Session<'a> {
    /// Takes a session that has just been launched, once it is ready and on record.
    pub fn new(sandbox: &'a Sandbox, name: String, way: &'static Way, pane: Pane<'a>) -> Self {
        pane.holder();
        pane.mode();
        sandbox.wait_for_record(&name, |record| record["state"] == "running");
        let settings: Value = sandbox.read(".claude/settings.json").parse().unwrap();
        Self {
            model: way.model.or(settings["model"].as_str()).unwrap_or("opus").into(),
            added_directory: None,
            by_hand: by_hand::variables(sandbox, &sandbox.project(&name)),
            sandbox,
            name,
            way,
            pane,
            history: Vec::new(),
            earlier: Vec::new(),
            request: None,
            worker_tools: Vec::new(),
            changed_on_screen: true,
            is_fork: false,
            kills: 0,
            is_mid_turn: false,
        }
    }

    pub fn is_in_worker(&self) -> bool {
        self.pane.worker().is_some()
    }

    /// The pid of the Claude Code that runs in the pane.
    pub fn pid(&self) -> u32 {
        self.pane.agent().pid
    }

    /// Goes back to the conversation if the pane shows the list of agents.
    pub fn show_prompt(&self) {
        if self.pane.screen().contains("describe a task for a new session") {
            self.pane.press_until("Escape", || self.pane.try_mode().is_some());
        }
        self.pane.mode();
    }

    /// Takes a turn, and checks the request that it makes.
    pub fn prompt(&mut self) {
        self.prompt_with("");
    }

    /// The same, with more words for the mock after the first.
    pub fn prompt_with(&mut self, words: &str) {
        let word = self.send(words);
        // The answer quotes the prompt, and is written a moment after the turn has ended.
        wait_until("the answer to be written", || {
            let holder = self.pane.holder();
            let text = holder.transcript().map(|path| self.sandbox.read(path)).unwrap_or_default();
            let is_answer = |line: &&str| line.contains("\"end_turn\"") && line.contains(&word);
            holder.entry["status"] != "busy" && text.lines().any(|line| is_answer(&line))
        });
    }

    /// Starts a turn that the mock never ends.
    pub fn begin_endless_turn(&mut self) {
        let word = self.send("SLOW");
        wait_until("the prompt to be written", || {
            let transcript = self.pane.holder().transcript();
            transcript.is_some_and(|path| self.sandbox.read(path).contains(&word))
        });
    }

    /// Sends a prompt that starts with a word of its own, checks the request, and returns the word.
    fn send(&mut self, words: &str) -> String {
        static PROMPTS: AtomicUsize = AtomicUsize::new(0);
        self.is_mid_turn = words == "SLOW";
        let word = format!("w{}.", PROMPTS.fetch_add(1, Ordering::Relaxed));
        self.show_prompt();
        let mode = self.pane.mode();
        self.pane.type_line(format!("{word} {words}").trim_end());
        let turn = wait_for("the request", || {
            self.sandbox.api().find_turn(|turn| history_of(turn).last() == Some(&word))
        });
        self.history.push(word.clone());
        assert_eq!(
            history_of(&turn),
            self.history,
            "{}: the mock was shown other turns",
            self.name
        );
        self.check_request(turn, mode);
        word
    }

    fn check_request(&mut self, turn: Turn, mode: &str) {
        // A worker is started by Claude Code's daemon, with tools and variables of its own.
        if self.is_in_worker() {
            self.worker_tools.extend(turn.tools);
            return;
        }
        let model = match (&*self.model, mode) {
            ("haiku", "plan") => "sonnet",
            ("opusplan", "plan") => "opus",
            ("opusplan", _) => "sonnet",
            (model, _) => model,
        };
        assert!(turn.model.contains(model), "{}: {} is not {model}", self.name, turn.model);
        let mut request = Request {
            key: turn.key,
            tools: turn.tools,
            has_added_system_prompt: turn.system_prompt.contains("Mind the gap"),
        };
        match &self.request {
            Some(first) => {
                request
                    .tools
                    .retain(|tool| first.tools.contains(tool) || !self.worker_tools.contains(tool));
                assert_eq!(&request, first, "{}: the request differs", self.name);
            }
            None => self.request = Some(request),
        }
    }

    /// Notes that the conversation starts afresh. Until then a fork has the tools of its origin.
    pub fn note_new_context(&mut self) {
        if self.is_fork {
            self.request = None;
        }
    }

    pub fn forget_request(&mut self) {
        self.request = None;
    }

    /// Whether a request has been seen, with which the later ones can be compared.
    pub fn has_made_a_request(&self) -> bool {
        self.request.is_some()
    }
}

/// The walk's own prompts in a request, without those that Claude Code adds.
fn history_of(turn: &Turn) -> Vec<String> {
    let mut history = Vec::new();
    for prompt in &turn.prompts {
        let word = prompt.split(' ').next().unwrap_or_default();
        if prompt.starts_with("This session is being continued") {
            history.push(SUMMARY.into());
        } else if word.starts_with('w') && word.ends_with('.') {
            history.push(word.into());
        }
    }
    history
}
