//! The user's home, and the ways in which they start Claude Code.

use std::path::Path;

use okaeri_lab::{Pane, Sandbox, json};

/// One way of starting a session.
pub struct Way {
    pub name: &'static str,
    pub start: Start,
    /// The project has an `.envrc`.
    pub has_envrc: bool,
    pub limit: Limit,
    /// What it gives as `--model`.
    pub model: Option<&'static str>,
}

pub enum Start {
    /// A line typed into a login shell.
    Typed(&'static str),
    /// The command of a tmux pane, run by a login shell.
    PaneCommand(&'static str),
    /// `okaeri start`, with these arguments for the agent.
    ByOkaeri(&'static [&'static str]),
}

/// What okaeri cannot bring back, and has to announce. Any other announcement fails the walk.
#[derive(Clone, Copy, PartialEq)]
pub enum Limit {
    None,
    /// It comes back without this variable.
    Loses(&'static str),
    /// It is not started, for lack of this variable.
    Refused(&'static str),
}

const fn typed(name: &'static str, line: &'static str) -> Way {
    Way { name, start: Start::Typed(line), has_envrc: false, limit: Limit::None, model: None }
}

pub const PLAIN: Way = typed("typed", "claude");

pub const WAYS: &[Way] = &[
    PLAIN,
    Way {
        model: Some("haiku"),
        ..typed("restricted", "(umask 077; claude --disallowedTools Bash Write --model haiku)")
    },
    typed("bypass", "IS_SANDBOX=1 claude --dangerously-skip-permissions"),
    typed("launcher", "nice -n 5 claude --append-system-prompt 'Mind the gap'"),
    Way {
        model: Some("opusplan"),
        ..typed("own setting", "MAX_THINKING_TOKENS=2048 claude --model opusplan")
    },
    Way { start: Start::PaneCommand("exec claude --permission-mode plan"), ..typed("pane", "") },
    Way { start: Start::ByOkaeri(&["--tools", "Read,Edit"]), ..typed("okaeri start", "") },
    Way { has_envrc: true, ..typed("direnv", "claude") },
    Way { has_envrc: true, ..typed("venv", ". ~/venv/bin/activate; RUST_LOG=debug claude") },
    typed(
        "secret flags",
        r#"claude --settings '{"env":{"DB":"Mk9Qx7Marked-1"}}' --append-system-prompt 'Use Mk9Qx7Marked-2'"#,
    ),
    Way {
        limit: Limit::Loses("GH_TOKEN"),
        ..typed("own secret", "GH_TOKEN=Mk9Qx7Marked-3 claude")
    },
    Way {
        limit: Limit::Refused("ANTHROPIC_AUTH_TOKEN"),
        ..typed("own key", "ANTHROPIC_AUTH_TOKEN=Mk9Qx7Marked-4 claude")
    },
];

/// Every secret in the walk has this in it.
pub const MARKED: &str = "Mk9Qx7Marked";

/// What a user has added to Debian's `.bashrc`: what nvm exports, an ssh-agent, and direnv.
const BASHRC: &str = r#"
export NVM_DIR=$HOME/.nvm NVM_BIN=$HOME/.nvm/versions/node/v22.1.0/bin GPG_TTY=$(tty)
PATH=$NVM_BIN:$PATH
export SSH_AUTH_SOCK=$XDG_RUNTIME_DIR/ssh-agent
[ -S "$SSH_AUTH_SOCK" ] || ssh-agent -a "$SSH_AUTH_SOCK" >/dev/null
eval "$(direnv hook bash)"
"#;

/// Points a project at that stage, as its `.envrc` says.
pub fn write_envrc(sandbox: &Sandbox, project: &Path, stage: usize) {
    let envrc = format!(
        "export ANTHROPIC_AUTH_TOKEN={MARKED}-5 KUBECONFIG=/stage{stage} AWS_PROFILE=s{stage} \
         DATABASE_URL=postgres://app:{MARKED}@db/stage{stage} ONLY_IN_{stage}=yes"
    );
    sandbox.write(project.join(".envrc"), envrc);
    sandbox.run(sandbox.command("direnv").arg("allow").arg(project)).success();
}

/// Gives the user Debian's start-up files, a key and a cluster in the profile, a venv, and a default
/// mode that is wider than most that they switch to.
pub fn prepare_home(sandbox: &Sandbox) {
    let own = format!("export ANTHROPIC_AUTH_TOKEN={MARKED}-6 KUBECONFIG=/production\n");
    sandbox
        .write(".profile", sandbox.read(".profile") + &own + &sandbox.read("/etc/skel/.profile"));
    sandbox.write(".bashrc", sandbox.read("/etc/skel/.bashrc") + BASHRC);
    let activate = "export VIRTUAL_ENV=~/venv VIRTUAL_ENV_PROMPT='(venv) ' PATH=~/venv/bin:$PATH";
    sandbox.write("venv/bin/activate", activate);
    let env = json!({
        "ANTHROPIC_BASE_URL": sandbox.api().url(),
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    });
    sandbox.set_claude_setting("env", env);
    sandbox.set_claude_setting("permissions", json!({"defaultMode": "acceptEdits"}));
    sandbox.set_claude_setting("skipDangerousModePermissionPrompt", true);
}

impl Way {
    /// Starts a session in a new project of that name.
    pub fn launch<'a>(&self, sandbox: &'a Sandbox, name: &str) -> Pane<'a> {
        let project = sandbox.project(name);
        if self.has_envrc {
            write_envrc(sandbox, &project, 0);
        }
        match self.start {
            Start::Typed(line) => type_in_shell(sandbox, name, &project, line),
            Start::PaneCommand(line) => sandbox.tmux().open(name, &project, &["bash", "-lc", line]),
            Start::ByOkaeri(arguments) => {
                let start = [&["start", name, "--name", name, "--"], arguments].concat();
                sandbox.okaeri_in_login(&start).success();
                sandbox.pane(name)
            }
        }
    }
}

/// Opens a tmux session with a login shell, and types a line into that.
pub fn type_in_shell<'a>(sandbox: &'a Sandbox, name: &str, cwd: &Path, line: &str) -> Pane<'a> {
    let pane = sandbox.tmux().open(name, cwd, &[]);
    okaeri_lab::wait_until("the prompt", || pane.screen().ends_with(['$', '#']));
    pane.type_line(line);
    pane
}
