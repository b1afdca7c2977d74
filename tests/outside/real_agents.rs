//! The real Claude Code and Codex, over ssh and inside GNU screen, compared as the walk compares them.

use okaeri_lab::other_agents::CODEX;
use okaeri_lab::programs::NEWEST_CLAUDE;
use okaeri_lab::ssh::Sshd;
use okaeri_lab::{Pane, Sandbox, Value, json, process, wait_for};

use super::{kept, over_ssh};

#[derive(Clone, Copy, PartialEq)]
enum End {
    DroppedConnection,
    PowerCut,
    Adopt,
}

/// What belongs to a terminal or to a login, besides what the walk leaves out.
fn is_of_terminal(name: &str) -> bool {
    ["SSH_", "TERM", "STY", "WINDOW", "COLORTERM", "MAIL", "LOGNAME", "SCREENDIR"]
        .iter()
        .any(|start| name.starts_with(start))
}

fn observe(row: &Value) -> (Vec<String>, process::Variables, Value) {
    let pid = row["pid"].as_u64().unwrap() as u32;
    let mut variables = process::variables(pid, "");
    variables.retain(|name, _| !is_of_terminal(name));
    let mut identity = process::identity(pid);
    // sshd gives a login other groups than the tests have.
    identity.retain(|line| !line.starts_with("Groups:"));
    (identity, variables, json!(std::fs::read_link(format!("/proc/{pid}/cwd")).unwrap()))
}

fn open<'c>(sshd: &Sshd, laptop: &'c Sandbox, in_screen: bool, agent: &str) -> Pane<'c> {
    let line = format!("umask 077; RUST_LOG=debug nice -n 3 {agent}");
    if !in_screen {
        return over_ssh(sshd, laptop, &line);
    }
    // Without `autodetach`, screen ends with its connection.
    sshd.sandbox.write(
        ".screenrc",
        "startup_message off\nautodetach off\nshell -/bin/bash\nsetenv PS1 inner\n",
    );
    let terminal = over_ssh(sshd, laptop, "SCREENDIR=$XDG_RUNTIME_DIR screen -U");
    wait_for("the shell in screen", || {
        (!terminal.screen().contains("screen -U") && terminal.screen().contains('$')).then_some(())
    });
    terminal.type_line(&line);
    terminal
}

/// Ends the session `app`, has it opened in tmux, and compares it with what it was.
fn end_and_return<'a>(sshd: &Sshd<'a>, end: End) -> Pane<'a> {
    let (sandbox, row) = (sshd.sandbox, kept(sshd.sandbox));
    let before = observe(&row);
    assert_eq!(row["outside_tmux"], true);
    match end {
        End::Adopt => _ = sandbox.okaeri(&["adopt", "app"]).success(),
        End::DroppedConnection => {
            sshd.cut_connections();
            sandbox.wait_for_record("app", |record| record["state"] == "parked");
        }
        End::PowerCut => sandbox.power_cycle(),
    }
    if end != End::Adopt {
        sandbox.service(&["wake", "app"]).success().prints("resumed");
    }
    let back = sandbox.status().row("app");
    assert_eq!((&back["conversation"], &back["notices"]), (&row["conversation"], &json!([])));
    assert_eq!(observe(&back), before);
    sandbox.pane_of(&back)
}

fn claude(in_screen: bool, end: End) {
    let (sandbox, laptop) = (Sandbox::with_claude(NEWEST_CLAUDE), Sandbox::new());
    let (sshd, _watcher) = (Sshd::start(&sandbox), sandbox.watch());
    let terminal = open(
        &sshd,
        &laptop,
        in_screen,
        "claude --model sonnet --disallowedTools WebFetch --permission-mode default",
    );
    terminal.wait_for_text("manual mode on");
    terminal.press_until("BTab", || terminal.screen().contains("accept edits on"));
    terminal.type_line("apple");
    terminal.wait_for_text("seen=[apple]");
    let pane = end_and_return(&sshd, end);
    assert_eq!(pane.mode(), "acceptEdits");
    assert_eq!(pane.ask("banana"), "turns=2 seen=[apple|banana]");
    let [first, second] = &sandbox.api().turns()[..] else { panic!("there were not two turns") };
    assert_eq!(
        (&second.model, &second.key, &second.tools),
        (&first.model, &first.key, &first.tools)
    );
}

fn codex(in_screen: bool, end: End) {
    let (sandbox, laptop) = (Sandbox::new(), Sandbox::new());
    let codex = CODEX.install(&sandbox);
    let (sshd, _watcher) = (Sshd::start(&sandbox), sandbox.watch());
    // Over plain ssh it runs behind its shared daemon, as it does by default.
    let terminal = open(
        &sshd,
        &laptop,
        in_screen,
        if in_screen { "codex --no-daemon -s read-only" } else { "codex" },
    );
    codex.wait_until_ready(&terminal);
    codex.ask(&terminal, "apple");
    let pane = end_and_return(&sshd, end);
    assert_eq!(codex.ask(&pane, "banana"), ["apple", "banana"]);
}

macro_rules! each_end {
    ($($name:ident: $test:ident($in_screen:expr),)*) => {$(
        mod $name {
            use super::{End, $test};

            #[test]
            fn outlives_a_dropped_connection() {
                $test($in_screen, End::DroppedConnection);
            }

            #[test]
            fn outlives_a_power_cut() {
                $test($in_screen, End::PowerCut);
            }

            #[test]
            fn is_adopted() {
                $test($in_screen, End::Adopt);
            }
        }
    )*};
}

each_end! {
    claude_over_ssh: claude(false),
    claude_in_screen: claude(true),
    codex_over_ssh: codex(false),
    codex_in_screen: codex(true),
}
