//! The user's home, and the ways in which they start Claude Code.

use std::path::Path;

use okaeri_lab::{Pane, Sandbox, json};

/// One way of starting a session.
pub struct Way {
    pub name: &'static str,
    pub start: Start,
    /// The project's `.envrc`.
    pub envrc: Option<&'static str>,
    pub limit: Limit,
    /// The models that its requests ask for: outside plan mode, and in it.
    pub models: [&'static str; 2],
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
    Way { name, start: Start::Typed(line), envrc: None, limit: Limit::None, models: ["opus"; 2] }
}

pub const PLAIN: Way = typed("typed", "claude");

pub const WAYS: &[Way] = &[
    PLAIN,
    Way {
        models: ["haiku", "sonnet"],
        ..typed("restricted", "(umask 077; claude --disallowedTools Bash Write --model haiku)")
    },
    typed("bypass", "IS_SANDBOX=1 claude --dangerously-skip-permissions"),
    typed("launcher", "nice -n 5 claude --append-system-prompt 'Mind the gap'"),
    Way {
        models: ["sonnet", "opus"],
        ..typed("own setting", "MAX_THINKING_TOKENS=2048 claude --model opusplan")
    },
    Way { start: Start::PaneCommand("exec claude --permission-mode plan"), ..typed("pane", "") },
    Way { start: Start::ByOkaeri(&["--tools", "Read,Edit"]), ..typed("okaeri start", "") },
    Way {
        envrc: Some(
            "export ANTHROPIC_AUTH_TOKEN=made-up-project-key KUBECONFIG=/staging \
             DATABASE_URL=postgres://app:made-up@db/staging",
        ),
        ..typed("direnv", "claude")
    },
    Way {
        limit: Limit::Loses("GH_TOKEN"),
        ..typed("own secret", "GH_TOKEN=made-up-token-for-github claude")
    },
    Way {
        limit: Limit::Refused("ANTHROPIC_AUTH_TOKEN"),
        ..typed("own key", "ANTHROPIC_AUTH_TOKEN=made-up-other-key claude")
    },
];

/// Gives the user a key and a cluster in the profile, direnv, and a default mode that is wider
/// than most that they switch to.
pub fn prepare_home(sandbox: &Sandbox) {
    let profile = r#"
export ANTHROPIC_AUTH_TOKEN=made-up-profile-key KUBECONFIG=/production
case $- in *i*) eval "$(direnv hook bash)" ;; esac
"#;
    sandbox.write(".profile", sandbox.read(".profile") + profile);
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
        if let Some(envrc) = self.envrc {
            sandbox.write(project.join(".envrc"), envrc);
            sandbox.run(sandbox.command("direnv").arg("allow").arg(&project)).success();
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
    pane.wait_for_text("$");
    pane.type_line(line);
    pane
}
