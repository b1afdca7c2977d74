//! The environment is rebuilt by the user's real shell, with its start-up files and prompt hooks.

use std::fs;

use okaeri_lab::scenes::{round_trip, type_into_shell};
use okaeri_lab::{Output, Pane, Sandbox, programs, wait_until};

use crate::same_session::scenes::*;

/// A user of one shell, whose profile points at production and whose project at staging.
struct User {
    sandbox: Sandbox,
    shell: String,
    rc: &'static str,
}

impl User {
    fn new(shell: &str) -> Self {
        let sandbox = Sandbox::new();

        let (rc, hook) = match shell {
            "bash" => (".bashrc", r#"eval "$(direnv hook bash)""#),
            "zsh" => (".zshrc", r#"eval "$(direnv hook zsh)""#),
            _ => (".config/fish/config.fish", "direnv hook fish | source"),
        };
        let path = sandbox.read(".profile").lines().next().unwrap().to_owned();
        append(&sandbox, ".profile", ". ~/.bashrc");
        sandbox.write(
            rc,
            format!("{path}\nexport KUBECONFIG=production ANTHROPIC_API_KEY=first\n{hook}\n"),
        );
        let envrc = format!(
            "export KUBECONFIG=staging DATABASE_URL=postgres://u:{SECRET}@db\nPATH_add bin"
        );
        sandbox.write("git/app/.envrc", envrc);
        let user = Self { sandbox, shell: programs::tool(shell).display().to_string(), rc };
        user.run(&["direnv", "allow", "git/app"]).success();
        user
    }

    /// Runs a command as a service of this user's would.
    fn run(&self, words: &[&str]) -> Output {
        let mut command = self.sandbox.service_command(words[0]);
        self.sandbox.run(command.env("SHELL", &self.shell).args(&words[1..]))
    }

    /// Types `claude` into a new pane, in a login over ssh.
    fn start_by_hand(&self) -> Pane<'_> {
        let shell = format!("SHELL={}", self.shell);
        let ssh =
            ["env", &shell, "SSH_CONNECTION=a 1 b 22", "SSH_TTY=/dev/pts/9", "XDG_SESSION_ID=c7"];
        let command = [&ssh[..], &["COLORTERM=truecolor", &self.shell, "-l"]].concat();
        let pane = self.sandbox.tmux().open("app", &self.sandbox.project("app"), &command);
        pane.wait_for_text("direnv: export");
        pane.type_line("claude");
        pane.ask("apple");
        pane
    }

    fn reboot(&self) {
        self.run(&["okaeri", "snapshot"]).success();
        self.sandbox.reboot();
    }

    fn restore(&self) -> Output {
        self.run(&["okaeri", "restore", "--json"])
    }

    #[track_caller]
    fn assert_on_staging(&self) {
        let value = |name| variable(&self.sandbox, name).unwrap_or_default();
        assert_eq!(value("KUBECONFIG"), "staging", "{}", self.shell);
        assert_has(&value("DATABASE_URL"), &[SECRET]);
        assert_has(&value("PATH"), &["git/app/bin:"]);
        assert!(!is_stored(&self.sandbox, SECRET));
    }
}

fn an_ordinary_session_has_no_differences(shell: &str) {
    let user = User::new(shell);
    // As a prompt framework and a version manager do: values that are new in each shell.
    let new_in_each = match shell {
        "fish" => "export PROMPT_ID=id(random) STARSHIP_SESSION_KEY=(random) NVM_DIR=$HOME/.nvm",
        _ => "export PROMPT_ID=id$$ STARSHIP_SESSION_KEY=$$ NVM_DIR=$HOME/.nvm",
    };
    append(&user.sandbox, user.rc, new_in_each);
    user.start_by_hand();
    let report = user.run(&["okaeri", "check", "--json"]).json();
    assert_eq!(report["sessions"][0]["findings"], okaeri_lab::json!([]));
    user.reboot();
    replace(&user.sandbox, user.rc, "first", "rotated");
    assert_back_the_same(user.restore());
    user.assert_on_staging();
    assert_eq!(variable(&user.sandbox, "ANTHROPIC_API_KEY").unwrap(), "rotated");
}

#[test]
fn an_ordinary_session_in_bash_has_no_differences() {
    an_ordinary_session_has_no_differences("bash");
}

#[test]
fn an_ordinary_session_in_zsh_has_no_differences() {
    an_ordinary_session_has_no_differences("zsh");
}

#[test]
fn an_ordinary_session_in_fish_has_no_differences() {
    an_ordinary_session_has_no_differences("fish");
}

#[test]
fn a_project_whose_hook_no_longer_runs_does_not_fall_back_to_production() {
    let user = User::new("bash");
    // Another hook, which goes on running.
    let hook = r#"PROMPT_COMMAND+=';[[ $PWD == */app ]] && export TOOLS=own PATH=/$RANDOM:$PATH'"#;
    append(&user.sandbox, user.rc, hook);
    user.start_by_hand();
    user.reboot();
    user.run(&["direnv", "deny", "git/app"]).success();
    let row = user.restore().success().row("app");
    assert_has(&differences(&row), &["DATABASE_URL, KUBECONFIG", "in its directory"]);
    assert_eq!(variable(&user.sandbox, "KUBECONFIG"), None);

    user.sandbox.apply_remedy("app", "difference");
    user.assert_on_staging();
}

#[test]
fn start_gives_the_projects_environment_from_a_service_and_from_another_project() {
    let user = User::new("bash");
    user.run(&["okaeri", "start", "app", "--name", "app"]).success();
    user.assert_on_staging();
    assert_eq!(variable(&user.sandbox, "ANTHROPIC_API_KEY").unwrap(), "first");
    user.sandbox.pane("app").ask("apple");
    assert_back_the_same(round_trip(&user.sandbox));
    user.assert_on_staging();

    user.sandbox.project("plain");
    let shell = user.sandbox.tmux().open("shell", &user.sandbox.project("app"), &[]);
    shell.wait_for_text("direnv: export");
    shell.type_line("MINE=word okaeri start plain --name plain");
    shell.wait_for_text("started");
    let env = user.sandbox.pane("plain").agent().environment;
    assert_eq!((&*env["KUBECONFIG"], &*env["MINE"]), ("production", "word"));
    assert!(!env.contains_key("DATABASE_URL") && !env["PATH"].contains("git/app/bin"));
}

#[test]
fn start_up_files_that_enter_tmux_still_give_their_keys() {
    let enter = "[[ -n $TMUX ]] || exec tmux new -A -s main";
    for shell in ["zsh", "bash"] {
        let user = User::new(shell);
        let rc = user.sandbox.read(user.rc);
        let lines = if shell == "zsh" { [enter, &rc] } else { [&rc, enter] };
        user.sandbox.write(user.rc, lines.join("\n"));
        user.start_by_hand();
        user.reboot();
        assert_back_the_same(user.restore());
        assert_eq!(variable(&user.sandbox, "ANTHROPIC_API_KEY").unwrap(), "first");
        assert_eq!(user.sandbox.tmux().sessions(), ["app"]);
    }
}

#[test]
fn a_key_that_is_exported_only_outside_tmux_comes_back_and_may_be_rotated() {
    let sandbox = Sandbox::new();
    append(&sandbox, ".profile", r#"[ -n "$TMUX" ] || export ANTHROPIC_API_KEY=first"#);
    let login = "cd git/app && tmux new -d -s app claude";
    sandbox.project("app");
    sandbox.run(sandbox.command("bash").args(["-lc", login])).success();
    sandbox.pane("app").ask("apple");
    reboot(&sandbox);
    replace(&sandbox, ".profile", "first", "second");
    assert_back_the_same(sandbox.restore());
    assert_eq!(variable(&sandbox, "ANTHROPIC_API_KEY").unwrap(), "second");
}

#[test]
fn a_key_from_tmux_conf_comes_back() {
    let sandbox = Sandbox::new();
    sandbox.write(".tmux.conf", format!("set-environment -g ANTHROPIC_API_KEY {SECRET}\n"));
    type_into_shell(&sandbox, "app", "claude").ask("apple");
    assert_eq!(findings(&sandbox), "");
    assert_back_the_same(round_trip(&sandbox));
    assert_eq!(variable(&sandbox, "ANTHROPIC_API_KEY").unwrap(), SECRET);
}

#[test]
fn a_session_follows_the_shell_to_a_newer_node_though_the_old_one_stays() {
    let sandbox = Sandbox::new();
    for version in ["v18", "v20"] {
        let program = sandbox.write(format!("nvm/{version}/claude"), "");
        fs::copy(programs::stand_in(), program).unwrap();
    }
    append(&sandbox, ".profile", "PATH=~/nvm/v18:$PATH");
    type_into_shell(&sandbox, "app", "PATH=~/mine:$PATH claude").ask("apple");
    sandbox.snapshot();
    replace(&sandbox, ".profile", "v18", "v20");
    sandbox.okaeri(&["restart", "app"]).success();
    let agent = agent(&sandbox);
    assert_has(&agent.argv[0], &["nvm/v20/claude"]);
    let home = sandbox.home().display();
    assert!(agent.environment["PATH"].starts_with(&format!("{home}/mine:{home}/nvm/v20:")));
}

#[test]
fn all_that_a_project_sets_follows_it_whatever_its_name() {
    let user = User::new("bash");
    let set = |stage: &str, more: &str| {
        let names = ["AWS_PROFILE", "TF_WORKSPACE", "TZ", more];
        let lines = names.map(|name| format!("export {name}={stage}\n")).concat();
        user.sandbox.write(
            "git/app/.envrc",
            format!("{lines}export DATABASE_URL=postgres://u:{SECRET}@{stage}"),
        );
        user.run(&["direnv", "allow", "git/app"]).success();
    };
    set("prod", "OLD");
    user.start_by_hand();
    user.run(&["okaeri", "snapshot"]).success();
    set("staging", "NEW");
    user.run(&["okaeri", "restart", "app"]).success();
    let env = agent(&user.sandbox).environment;
    for name in ["AWS_PROFILE", "TF_WORKSPACE", "TZ", "NEW", "DATABASE_URL"] {
        assert!(env[name].ends_with("staging"), "{name} is {}", env[name]);
    }
    assert!(!env.contains_key("OLD"));
    assert_eq!(differences(&user.sandbox.status().row("app")), "");
}

#[test]
fn an_imported_session_gets_its_projects_variables_once_direnv_is_allowed() {
    let (old, new) = (User::new("bash"), User::new("bash"));
    old.start_by_hand();
    let archive = old.sandbox.path("all.tar.gz").display().to_string();
    old.run(&["okaeri", "export", "-o", &archive]).success();
    new.run(&["direnv", "deny", "git/app"]).success();
    new.run(&["okaeri", "import", &archive]).success();
    assert_has(&differences(&new.restore().row("app")), &["DATABASE_URL"]);
    new.run(&["okaeri", "snapshot"]).success();
    new.sandbox.apply_remedy("app", "difference");
    new.assert_on_staging();
}

#[test]
fn a_session_keeps_its_ssh_agent_and_asking_the_shell_leaves_none_behind() {
    let sandbox = Sandbox::new();
    let start = r#"[ -n "$SSH_AUTH_SOCK" ] || { eval "$(ssh-agent)" >/dev/null; echo $SSH_AGENT_PID >>~/started; }"#;
    append(&sandbox, ".profile", start);
    let living = || {
        let pids = sandbox.read("started");
        pids.lines().filter(|pid| okaeri_lab::is_alive(pid.parse().unwrap())).count()
    };
    type_into_shell(&sandbox, "app", "claude").ask("apple");
    sandbox.snapshot();
    let socket = variable(&sandbox, "SSH_AUTH_SOCK");
    for words in [&["check"][..], &["check"], &["restart", "app"], &["restore", "--dry-run"]] {
        sandbox.okaeri(words);
        wait_until("the other ssh-agents to end", || living() == 1);
    }
    assert_eq!(variable(&sandbox, "SSH_AUTH_SOCK"), socket);

    assert_back_the_same(round_trip(&sandbox));
    let pid = variable(&sandbox, "SSH_AGENT_PID").unwrap();
    assert_ne!(variable(&sandbox, "SSH_AUTH_SOCK"), socket);
    let mut list = sandbox.command("ssh-add");
    list.arg("-l").env("SSH_AUTH_SOCK", variable(&sandbox, "SSH_AUTH_SOCK").unwrap());
    sandbox.run(&mut list).prints("no identities");
    assert!(okaeri_lab::is_alive(pid.parse().unwrap()));
}

#[test]
fn a_launch_has_its_own_terminal_and_what_tmux_conf_gives_a_pane() {
    let sandbox = Sandbox::new();
    sandbox.write(".tmux.conf", "set-environment -g SSH_AUTH_SOCK $HOME/.ssh/link\n");
    append(&sandbox, ".profile", "export GPG_TTY=$(tty); [ -t 0 ] && [ -t 1 ] && export SEEN=yes");
    // As `ssh-add` and the updater of a framework do.
    append(&sandbox, ".profile", r#"[ -z "$OKAERI_PROGRAM" ] || read answer </dev/tty"#);
    type_into_shell(&sandbox, "app", "claude").ask("apple");
    assert_back_the_same(round_trip(&sandbox));
    assert_eq!(variable(&sandbox, "GPG_TTY").unwrap(), sandbox.pane("app").format("#{pane_tty}"));
    assert_eq!(variable(&sandbox, "SEEN").unwrap(), "yes");
    assert_eq!(
        variable(&sandbox, "SSH_AUTH_SOCK").unwrap(),
        sandbox.path(".ssh/link").to_str().unwrap()
    );
}

#[test]
fn a_new_tmux_server_gives_its_panes_no_variable_that_stands_for_a_terminal() {
    let (sandbox, _) = okaeri_lab::scenes::rebooted(["app"]);
    append(&sandbox, ".profile", "export GPG_TTY=$(tty) PLAIN=1");
    sandbox.restore().success();
    let variables = sandbox.tmux().run(&["show-environment", "-g"]);
    assert!(variables.contains("PLAIN=1") && !variables.contains("GPG_TTY"), "{variables}");
}

#[test]
fn a_shell_that_gives_no_answer_in_the_project_is_not_taken_to_have_no_variables_there() {
    let user = User::new("bash");
    user.start_by_hand();
    let rc = user.sandbox.read(user.rc);
    append(&user.sandbox, user.rc, "PROMPT_COMMAND+=';[[ $PWD == */app ]] && exit'");
    user.run(&["okaeri", "restart", "app", "--fresh-env"]).exits(1).warns("nothing was changed");
    user.sandbox.write(user.rc, rc);
    user.reboot();
    replace(&user.sandbox, "git/app/.envrc", "staging", "testing");
    user.run(&["direnv", "allow", "git/app"]).success();
    user.restore().success();
    assert_eq!(variable(&user.sandbox, "KUBECONFIG").unwrap(), "testing");
}
