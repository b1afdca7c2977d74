//! Text goes through a real tmux server and comes back as it was.

use std::fs;

use okaeri_lab::{Sandbox, programs, wait_for};
use proptest::prelude::*;
use proptest::test_runner::{Config, TestRunner};

use super::*;
use crate::model::samples::seeded;
use crate::model::{Environment, OsText, PaneId, TmuxOptions};

/// Pieces that mean something to tmux, to a shell or to okaeri's own encoding.
const AWKWARD: &str =
    r##"[a0 ;#%$\\'"~*=,{}@\t\n\-]|#\{pid\}|#\(touch marker\)|#\[red\]|%09|\\;|\\t|日本|😀"##;

fn text(piece: &str, count: std::ops::Range<usize>) -> impl Strategy<Value = String> + use<> {
    prop::collection::vec(prop::string::string_regex(piece).unwrap(), count)
        .prop_map(|pieces| pieces.concat())
}

/// Runs `test` for each value against one private server.
fn with_server<S: Strategy>(values: S, test: impl Fn(&Sandbox, &Tmux, &Environment, S::Value)) {
    let sandbox = Sandbox::new();
    sandbox.tmux().open("holder", sandbox.home(), &["cat"]);
    let tmux = Tmux::new(&programs::tmux(), &sandbox.tmux().socket);
    let env = (sandbox.command("tmux").get_envs())
        .filter_map(|(name, value)| Some((name.to_str()?.into(), OsText::new(value?))))
        .collect();
    let config = Config { cases: 48, max_shrink_iters: 64, ..seeded() };
    let result = TestRunner::new(config).run(&values, |value| {
        test(&sandbox, &tmux, &env, value);
        Ok(())
    });
    result.unwrap();
}

#[test]
fn directories_and_arguments_reach_the_command_exactly() {
    let arguments = prop::collection::vec(text(AWKWARD, 0..5), 0..5);
    let values = (text(AWKWARD, 1..6), arguments);
    with_server(values, |sandbox, tmux, env, (directory, arguments)| {
        let cwd = sandbox.project(directory);
        let script = r#"printf '%s\0' "$PWD" "$@" >~/draft && mv ~/draft ~/seen"#;
        let words = ["sh", "-c", script, "sh"].into_iter();
        let arguments = arguments.iter().map(String::as_str);
        let command: Vec<_> = words.chain(arguments.clone()).map(OsText::from).collect();
        let how = PaneCommand { words: &command, cwd: &cwd, env };
        let name = format!("app-{}", fastrand::u64(..));
        let pane = tmux.open(&Target::NewSession { name }, &how, &"id".into()).unwrap();
        let seen = wait_for("the command", || fs::read_to_string(sandbox.path("seen")).ok());
        fs::remove_file(sandbox.path("seen")).unwrap();
        tmux.close(&pane.id).unwrap();

        let expected: Vec<_> = cwd.to_str().into_iter().chain(arguments).collect();
        assert_eq!(seen.split_terminator('\0').collect::<Vec<_>>(), expected);
        assert!(!cwd.join("marker").exists() && !sandbox.path("marker").exists());
    });
}

#[test]
fn a_session_is_listed_under_the_name_it_was_given() {
    // Dots and colons are left out: tmux rewrites or refuses them, by version.
    with_server(text(AWKWARD, 1..6), |sandbox, tmux, env, name| {
        let how = PaneCommand { words: &["cat".into(), "-".into()], cwd: sandbox.home(), env };
        let target = Target::NewSession { name: name.clone() };
        let opened = match tmux.open(&target, &how, &"id".into()) {
            // From 3.7 on a name cannot hold control characters.
            Err(Error::Failed(why)) if why.contains("invalid") && name.contains(['\t', '\n']) => {
                return;
            }
            opened => opened.unwrap(),
        };
        let listed = tmux.list().unwrap().pop().unwrap();
        tmux.close(&opened.id).unwrap();
        assert_eq!([&opened.session_name, &listed.session_name], [&name; 2]);
        assert_eq!(listed.launched_for.as_deref(), Some("id"));
        assert!(!sandbox.path("marker").exists());
    });
}

#[test]
fn options_and_titles_are_read_as_they_were_set() {
    with_server(text(AWKWARD, 0..6), |sandbox, tmux, _, value| {
        let pane = tmux.list().unwrap().remove(0);
        let ids = [&*pane.session, &pane.window, &pane.id];
        let options: [TmuxOptions; 3] =
            ids.map(|id| [("@note".into(), OsText::new(format!("{value}{id}")))].into());
        let whole = [("@note".into(), OsText::new(&value))].into();
        for options in [options, [whole, Default::default(), Default::default()]] {
            for (id, options) in ids.iter().zip(&options) {
                tmux.set_options(id, options).unwrap();
            }
            let read = tmux.options(&ids).unwrap();
            for (id, options) in ids.iter().zip(options).filter(|(_, set)| !set.is_empty()) {
                assert_eq!(read[id], options);
            }
        }
        let title = format!("x{}", value.replace(['\t', '\n'], " "));
        tmux.set_title(&pane.id, &title).unwrap();
        assert_eq!(tmux.pane(&pane.id).unwrap().title, title);
        assert!(!sandbox.path("marker").exists());
    });
}

#[test]
fn screens_that_are_read_together_are_those_that_are_read_one_by_one() {
    let sandbox = Sandbox::new();
    let tmux = Tmux::new(&programs::tmux(), &sandbox.tmux().socket);
    let mut panes: Vec<PaneId> = Vec::new();
    for word in ["one", "日本語", "three"] {
        let script = format!(r"printf '\033[31m{word}\033[0m #{{pid}}\n'; cat");
        let pane = sandbox.tmux().open(word, sandbox.home(), &["sh", "-c", &script]);
        pane.wait_for_text(word);
        panes.push(pane.id.as_str().into());
    }
    let together = tmux.styled_screens(&panes).unwrap();
    for pane in &panes {
        assert_eq!(together[pane], tmux.styled_screen(pane).unwrap());
    }
    tmux.close(&panes[1]).unwrap();
    assert!(tmux.styled_screens(&panes).is_err());
}
