//! The variables that belong to a login, a terminal or an enclosing program, and not to a session.

use crate::host::terminal;
use crate::model::{Environment, OsText};
use crate::{agents, host};

/// What tmux sets for each pane.
pub const PANE_VARIABLES: &[&str] =
    &["TMUX", "TMUX_PANE", "TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION"];

/// What an enclosing service or shell has set for itself. No launch inherits these.
const CALLER: &str = "INVOCATION_ID JOURNAL_STREAM NOTIFY_SOCKET LISTEN_FDS LISTEN_PID WATCHDOG_* \
    MANAGERPID* SYSTEMD_EXEC_PID MEMORY_PRESSURE_* XPC_SERVICE_NAME OKAERI_DEAD_COMMAND SHLVL PWD OLDPWD _";

/// What a login or a desktop sets. A launch gets those of the okaeri that makes it.
const LOGIN: &str = "USER USERNAME LOGNAME SHELL MAIL HOSTNAME MOTD_SHOWN SSH_AUTH_SOCK \
    SSH_AGENT_PID SSH_ASKPASS SSH_CLIENT SSH_CONNECTION SSH_TTY SSH_USER_AUTH KRB5CCNAME SUDO_* \
    SELINUX_* XDG_SESSION_* XDG_SEAT* XDG_VTNR XDG_RUNTIME_DIR XDG_CURRENT_DESKTOP XDG_MENU_PREFIX \
    XDG_ACTIVATION_TOKEN DBUS_* DISPLAY WAYLAND_DISPLAY XAUTHORITY XMODIFIERS XCURSOR_* DESKTOP_* \
    GDM* GNOME_* GIO_LAUNCHED_* KDE_* GTK_* QT_* IM_CONFIG_* SESSION_MANAGER I3SOCK SWAYSOCK \
    HYPRLAND_* GPG_AGENT_INFO WSL* WSL_* __CF* XPC_FLAGS SECURITYSESSIONID LaunchInstanceID \
    COMMAND_MODE TMUX_TMPDIR OKAERI_*";

/// What a terminal, a prompt or a prompt's hook sets for one shell.
const TERMINAL: &str = "TMUX_* TERM_* TERMINAL_EMULATOR TERMINFO COLORTERM COLORFGBG LINES COLUMNS \
    LS_COLORS VIM VIM_* VIMRUNTIME MYVIM* NVIM NVIM_* WINDOWID WINDOWPATH VTE_VERSION KITTY_* ALACRITTY_* WEZTERM_* GHOSTTY_* \
    KONSOLE_* ITERM_* LC_TERMINAL* WT_* WARP_* VSCODE_* MOSH_* PS1 PROMPT_COMMAND STARSHIP_SHELL \
    STARSHIP_SESSION_KEY P9K_* _P9K_* POSH_* ATUIN_SESSION ATUIN_HISTORY_ID ATUIN_SHLVL ATUIN_STTY \
    MCFLY_* DIRENV_DIFF DIRENV_DIR DIRENV_FILE DIRENV_WATCHES __MISE_* MISE_SHELL \
    STY WINDOW TERMCAP ZELLIJ ZELLIJ_* HERDR_* INSIDE_EMACS ENABLE_IDE_INTEGRATION";

/// Those that name an ssh-agent.
pub const SSH_AGENT: &str = "SSH_AUTH_SOCK SSH_AGENT_PID";

/// Whether a name fits a pattern, which may have one `*` in it.
pub fn fits(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => name.starts_with(start) && name.ends_with(end),
        None => pattern == name,
    }
}

/// Whether a name fits one of the patterns in a list that is separated by spaces.
pub fn is_in(list: &str, name: &str) -> bool {
    list.split_ascii_whitespace().any(|pattern| fits(pattern, name))
}

/// The variables whose names are in such a list.
pub fn only(list: &str, env: &Environment) -> Environment {
    let listed = env.iter().filter(|(name, _)| is_in(list, name));
    listed.map(|(name, value)| (name.clone(), value.clone())).collect()
}

pub fn belongs_to_login(name: &str) -> bool {
    is_in(LOGIN, name)
}

/// Gives a variable a value, or unsets it.
pub fn set(env: &mut Environment, name: &str, value: Option<OsText>) {
    env.remove(name);
    env.extend(value.map(|value| (name.into(), value)));
}

/// Removes what an enclosing agent, tmux, service or shell has set to mark its own children.
pub fn without_markers(mut env: Environment) -> Environment {
    let agents = agents::all();
    let markers: Vec<_> = agents.iter().flat_map(|agent| &agent.description().markers).collect();
    let is_agents = |name: &str| markers.iter().any(|marker| fits(marker, name));
    // Agents set this for their tools, so that git never waits for an editor.
    if env.get("GIT_EDITOR").is_some_and(|editor| editor == "true")
        && env.keys().any(|name| is_agents(name))
    {
        env.remove("GIT_EDITOR");
    }
    env.retain(|name, _| {
        !PANE_VARIABLES.contains(&name.as_str()) && !is_in(CALLER, name) && !is_agents(name)
    });
    env
}

/// Leaves only the variables that are part of what a session is.
pub fn of_session(env: Environment) -> Environment {
    let mut env = without_markers(env);
    // VS Code's own program works only with the variables of its terminal.
    if env.contains_key("VSCODE_GIT_ASKPASS_MAIN") {
        env.remove("GIT_ASKPASS");
    }
    env.retain(|name, _| !belongs_to_login(name) && !is_in(TERMINAL, name));
    terminal::generalise(&mut env);
    env
}

/// This process's environment, without markers.
pub fn current() -> Environment {
    let mut env = without_markers(host::own_environment());
    if let Ok(home) = host::home() {
        env.entry("HOME".into()).or_insert_with(|| OsText::new(home));
    }
    env
}
