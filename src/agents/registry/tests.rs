use super::{Entry, Registry, UserFile, read_user_files};
use crate::agents::description::{Description, OpenMode};
use crate::model::samples::{session, words};
use crate::model::{Conversation, OsText};

const SMALLEST: &str = "resume = ['--load', '{id}']\nready = ['> ']\n";

fn with(name: &str, text: &str) -> Registry {
    Registry::new(vec![UserFile { path: format!("{name}.toml").into(), text: Ok(text.into()) }])
}

fn entry<'a>(registry: &'a Registry, name: &str) -> &'a Entry {
    registry.entries.iter().find(|entry| entry.agent.description().name == name).unwrap()
}

fn description<'a>(registry: &'a Registry, name: &str) -> &'a Description {
    entry(registry, name).agent.description()
}

/// The arguments that open a session of an agent that was launched with `given`.
fn opened(registry: &Registry, name: &str, given: &str, mode: OpenMode) -> Vec<OsText> {
    let mut session = session("app");
    session.launch.args = description(registry, name).replayable(&words(given));
    entry(registry, name).agent.arguments(&session, mode)
}

#[test]
fn a_mistake_is_named_by_line_and_key_and_costs_no_other_agent() {
    for (line, expected) in [
        ("redy = ['x']", "line 3, `redy`: unknown key; did you mean `ready`?"),
        (
            "options.swiches = []",
            "line 3, `options.swiches`: unknown key; did you mean `switches`?",
        ),
        ("drop = '-c'", "line 3, `drop`: invalid type: string \"-c\", expected a list"),
        ("store = 'chats/{ID}'", "line 3, `store`: unknown placeholder {ID}"),
        ("store = '../{id}'", "line 3, `store`: `../{id}` must be a path inside `home`"),
        ("store = 'chats/{id}'", "`home`, which the file does not set: give the directory"),
        ("tie = { file = 'now', text = '{id}' }", "line 3, `tie`: it needs {pid} or {tty}"),
        ("tie = { open = '{id}', log = 'x' }", "line 3, `tie`: expected { open }"),
        ("home = ['.agent']", "line 3, `home`: each must start with"),
        ("home = ['~me/.agent']", "line 3, `home`: each must start with"),
        ("program = ['/']", "line 3, `program`: each needs a name"),
        ("cwd = { key = 'cwd' }", "line 3, `cwd`: it needs `store`"),
        ("said = { user = 'u' }", "line 3, `said`: missing field `agent`"),
        ("busy = ['']", "line 3, `busy`: a blank text"),
        ("extends = 'quen'", "line 3, `extends`: okaeri ships no `quen`"),
        ("name = 'other'", "line 3, `name`: an agent is named after its file"),
        ("title = “curly”", "line 3"),
    ] {
        let registry = with("mine", &format!("{SMALLEST}{line}"));
        let problem = &registry.rejected[0].problem;
        assert!(problem.starts_with(&format!("mine.toml: {expected}")), "{problem}");
        assert_eq!(registry.entries.len(), 14);
    }
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let registry = with("mine", &format!("\u{feff}{}", SMALLEST.replace('\n', "\r\n")));
    assert_eq!(description(&registry, "mine").ready, ["> "]);
    let registry = with("mine", "\u{feff}# Mine\r\n\r\nredy = ['x']\r\n");
    assert!(registry.rejected[0].problem.starts_with("mine.toml: line 3, `redy`: unknown key"));
    let registry = with("mine", "\u{feff}redy = ['x']\r\n");
    assert!(registry.rejected[0].problem.starts_with("mine.toml: line 1, `redy`: unknown key"));
}

#[test]
fn what_cannot_be_read_is_reported_and_other_files_are_passed_over() {
    let directory = tempfile::tempdir().unwrap();
    let utf16: Vec<_> = "\u{feff}ready".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files = [
        ("big.toml", vec![b'#'; 70_000]),
        ("wide.toml", utf16),
        ("My Agent.toml", SMALLEST.into()),
        ("good.TOML", SMALLEST.into()),
        (".#good.toml", Vec::new()),
        ("notes.txt", Vec::new()),
    ];
    for (name, content) in files {
        std::fs::write(directory.path().join(name), content).unwrap();
    }
    let registry = Registry::new(read_user_files(directory.path()));
    assert_eq!(registry.entries.len(), 15);
    assert_eq!(registry.rejected.len(), 3);
    for (rejected, cause) in registry.rejected.iter().zip(["small letters", "64 KiB", "UTF-8"]) {
        assert!(rejected.problem.contains(cause), "{}", rejected.problem);
    }
}

#[test]
fn a_fork_inherits_all_but_what_names_the_program() {
    let registry = with("fork", "extends = 'qwen'\nhome = ['$FORK_HOME']\noptions.lists = []");
    let (fork, qwen) = (description(&registry, "fork"), description(&registry, "qwen"));
    assert_eq!((&fork.resume, &fork.options.switches), (&qwen.resume, &qwen.options.switches));
    assert!(fork.program.is_empty() && fork.tested.is_empty() && fork.options.lists.is_empty());
    assert!(fork.env.contains(&"FORK_HOME".into()));
    assert_eq!(entry(&with("fork", "extends = 'kilo'"), "fork").code, Some("opencode"));
}

#[test]
fn a_file_with_a_shipped_name_changes_that_agent_unless_it_has_a_mistake() {
    let changed = with("qwen", "ready = ['Ask me']");
    assert_eq!(description(&changed, "qwen").ready, ["Ask me"]);
    assert_eq!(description(&changed, "qwen").title, "Qwen Code");
    assert_eq!(changed.entries.len(), 14);
    assert!(entry(&with("qwen", "ready = 3"), "qwen").file.is_none());
}

#[test]
fn limits_and_keys_are_replayed_and_no_prompt_or_other_conversation_is() {
    let registry = with("mine", SMALLEST);
    for (name, given, expected) in [
        (
            "qwen",
            "-c -i hi --exclude-tools a b --openai-api-key k",
            "--resume X --exclude-tools a b --openai-api-key k",
        ),
        (
            "grok",
            "--deny Bash -m big hi -r old --novel 3",
            "--resume X --deny Bash -m big --novel 3",
        ),
        ("pi", "-nt hi -xt bash --session-id old -n name", "--session X -nt -xt bash -n name"),
        ("omp", "--resume=old --no-tools hi --api-key=k", "--resume=X --no-tools --api-key=k"),
        ("kimi", "--plan --agent-file a.md -S old", "--session X --plan"),
        ("vibe", "--agent ask --trust hi --resume", "--resume X --agent ask --trust"),
        ("cline", "-i --auto-approve false hi -k key", "--id X -i --auto-approve false -k key"),
        (
            "aider",
            "--restore-chat-history a.py --dry-run b.py c.py --load x",
            "--restore-chat-history a.py --dry-run b.py c.py",
        ),
        ("kilo", "--worktree w --prompt hi --agent plan", "--agent plan --session X"),
        ("mine", "--load old --safe --level 2 hi", "--load X --safe --level 2"),
    ] {
        let mode = OpenMode::Resume(&Conversation::new("X"));
        assert_eq!(opened(&registry, name, given, mode), words(expected), "{name}");
    }
}

#[test]
fn opencode_drops_the_prompt_the_project_and_what_picks_a_session() {
    let registry = Registry::new(Vec::new());
    let mode = OpenMode::Resume(&Conversation::new("X"));
    for (given, expected) in [
        ("../app --prompt hello -m a/b --auto", "-m a/b --auto --session X"),
        ("-s Y --fork --agent plan --port 4096", "--agent plan --port 4096 --session X"),
        ("--auto false", "--auto false --session X"),
        ("-c --agent build --novel 3", "--novel 3 --session X"),
    ] {
        assert_eq!(opened(&registry, "opencode", given, mode), words(expected));
    }
}

#[test]
fn a_rehearsal_of_opencode_is_a_fork_that_does_not_listen() {
    let registry = Registry::new(Vec::new());
    let mode = OpenMode::Rehearsal(&Conversation::new("X"));
    let rehearsed = opened(&registry, "opencode", "--port 4096 --mdns --pure", mode);
    assert_eq!(rehearsed, words("--pure --session X --fork"));
    assert_eq!(description(&registry, "opencode").conversation_in(&rehearsed), None);
}

#[test]
fn a_sentence_after_an_unknown_option_is_taken_for_a_prompt() {
    let registry = with("mine", SMALLEST);
    let args = ["--novel".into(), "delete the branch".into()];
    assert_eq!(description(&registry, "mine").replayable(&args), words("--novel"));
    let rule = ["--deny".into(), "Bash(git push)".into()];
    assert_eq!(description(&registry, "grok").replayable(&rule), rule);
}

#[test]
fn a_run_without_a_screen_is_no_session() {
    let registry = Registry::new(Vec::new());
    for (name, is_session, lines) in [
        ("claude", true, &["--remote-control mcp hello"][..]),
        ("claude", false, &["-p hi", "mcp serve", "--verbose remote-control"]),
        ("claude", false, &["--version", "--agent-id x"]),
        ("codex", true, &["", "resume", "fork --last", "-m exec", "hello"]),
        ("codex", false, &["exec hello", "-m big e hello", "app-server --listen unix://", "-V"]),
        ("copilot", true, &["", "--resume name", "--allow-tool write", "-i hello"]),
        ("copilot", false, &["-p hello", "login", "--no-color mcp list", "--acp", "svc deploy"]),
        ("gemini", true, &["", "fix the tests", "-i hello", "-m mcp"]),
        ("gemini", false, &["-p hello", "mcp list", "--list-sessions", "--acp"]),
        ("opencode", true, &["", "../app", "--agent run"]),
        ("opencode", false, &["run hello", "--pure serve", "attach http://localhost", "-v"]),
        ("qwen", true, &["-m big -i hello"]),
        ("qwen", false, &["hello"]),
        ("cline", true, &["-i hello"]),
        ("cline", false, &["hello", "--cline-hub-daemon --cwd /app"]),
        ("grok", true, &["-m agent"]),
        ("grok", false, &["agent stdio"]),
        ("aider", true, &["main.py"]),
        ("aider", false, &["-m hello"]),
    ] {
        for args in lines {
            let is_interactive = description(&registry, name).is_interactive(&words(args));
            assert_eq!(is_interactive, is_session, "{name} {args}");
        }
    }
}

#[test]
fn a_narrowed_mode_takes_the_place_of_the_flags_and_the_widest_is_never_asked_for() {
    let registry = Registry::new(Vec::new());
    let qwen = &entry(&registry, "qwen").agent;
    for (given, mode, expected) in [
        ("-y -m big", "plan", "-m big --approval-mode plan"),
        ("--approval-mode=plan", "yolo", "--approval-mode=plan"),
        ("-y", "other", "-y"),
    ] {
        let mut session = session("app");
        (session.launch.args, session.mode) = (words(given), Some(mode.into()));
        let arguments = qwen.arguments(&session, OpenMode::Fresh);
        assert!(qwen.assigned_conversation(&arguments).is_some());
        assert_eq!(arguments[2..], words(expected));
    }
    assert!(qwen.is_wider("auto", "plan") && qwen.is_wider("yolo", "other"));
    assert!(qwen.is_wider("other", "plan") && !qwen.is_wider("plan", "auto"));
}

#[test]
fn a_mode_that_looks_like_the_default_is_replayed_as_it_was_given() {
    let registry = with("mine", SMALLEST);
    for (given, expected) in
        [("dontAsk", "dontAsk"), ("acceptEdits", "acceptEdits"), ("auto", "default")]
    {
        let mut session = session("app");
        session.launch.args = words(&format!("--permission-mode {given}"));
        session.mode = Some("default".into());
        let arguments = entry(&registry, "grok").agent.arguments(&session, OpenMode::Fresh);
        assert_eq!(arguments.last().unwrap(), expected);
    }
}
