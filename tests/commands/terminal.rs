//! Colour, pipes and completion.

use okaeri_lab::{Sandbox, programs};

use crate::commands::scenes::{installed, kept};

#[test]
fn a_terminal_gets_colour_unless_no_color_is_set() {
    let sandbox = installed();
    kept(&sandbox, "app");
    for (line, coloured) in [
        ("okaeri check", true),
        ("NO_COLOR=1 okaeri check", false),
        ("NO_COLOR=1 okaeri status", false),
        ("okaeri check | cat", false),
    ] {
        let shown = sandbox.run(sandbox.command("script").args(["-qc", line, "/dev/null"]));
        assert_eq!(shown.prints("app").stdout.contains('\x1b'), coloured, "{line}");
    }
}

#[test]
fn a_closed_pipe_is_met_quietly() {
    let sandbox = installed();
    kept(&sandbox, "app");
    for line in ["status", "status --json", "status --tsv", "check", "log", "completions bash"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut okaeri = sandbox.command("okaeri");
        let output = okaeri.args(line.split(' ')).stdout(writer).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr), "", "{line}");
    }
}

fn assert_completes(shell: &str, options: &[&str], setup: &str) {
    let sandbox = Sandbox::new();
    kept(&sandbox, "zebra-crossing");
    let program = programs::tool(shell);
    let command = [&[program.to_str().unwrap()], options].concat();
    let pane = sandbox.tmux().open("shell", sandbox.home(), &command);
    sandbox.write("setup", format!("{setup}\necho completion is loaded\n"));
    pane.type_line("source ./setup");
    pane.wait_for_text("completion is loaded");
    pane.press("okaeri attach zeb");
    pane.press("Tab");
    pane.wait_for_text("okaeri attach zebra-crossing");
    sandbox.project("yellow-pages");
    pane.press("C-u");
    pane.press("okaeri start yel");
    pane.press("Tab");
    pane.wait_for_text("okaeri start yellow-pages");
}

#[test]
fn bash_completes_sessions_and_repositories() {
    assert_completes("bash", &["--norc"], "source <(okaeri completions bash)");
}

#[test]
fn zsh_completes_sessions_and_repositories() {
    let setup = "autoload -U compinit; compinit -u; source <(okaeri completions zsh)";
    assert_completes("zsh", &["-f"], setup);
}

#[test]
fn fish_completes_sessions_and_repositories() {
    assert_completes("fish", &["--no-config"], "okaeri completions fish | source");
}
