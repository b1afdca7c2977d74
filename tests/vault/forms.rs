//! Conversations that are a directory or a rewritten file, with a made-up agent for each form.

use std::fs;
use std::path::PathBuf;

use okaeri_lab::{Sandbox, wait_for};

use crate::vault::scenes::export;

/// Keeps a conversation in the form that `~/form` names, writes all of it anew at each prompt, and
/// answers with what it knows. `undo` takes the last prompt back.
const ELM: &str = r#"#!/usr/bin/perl
use strict; use warnings; use File::Path 'make_path';
$| = 1;
my ($id, $form) = ($ARGV[1] // "chat-$$", `cat ~/form`);
my ($home, $is_directory) = ("$ENV{HOME}/.elm", $form eq '/');
my $store = "$home/chats/$id$form";
sub save { open my $file, '>', shift or die; print $file @_ }
make_path("$home/running", "$home/chats");
save("$home/running/$$", "chat=$id\n");
my @words = `cat $store* 2>/dev/null` =~ /"said":"(\w+)"/g;
while (print("knows [@words]\nAsk elm: ") && defined(my $prompt = <STDIN>)) {
    chomp $prompt;
    $prompt eq 'undo' ? pop @words : push @words, $prompt;
    my @lines = (qq({"type":"head","after":"$prompt"}\n), map { qq({"said":"$_"}\n) } @words);
    if ($is_directory) { make_path($store); unlink glob "$store*" }
    save($is_directory ? "$store$prompt.txt" : $store, @lines);
}
"#;

/// A machine with that agent.
struct Machine {
    sandbox: Sandbox,
}

impl Machine {
    fn new(form: &str) -> Self {
        let sandbox = Sandbox::new();
        fs::write(sandbox.script(".local/bin/elm", ""), ELM).unwrap();
        sandbox.write("form", form);
        sandbox.project("app");
        let description = format!(
            "home = ['~/.elm']\nstore = 'chats/{{id}}{form}'\nresume = ['--load', '{{id}}']\n\
             tie = {{ file = 'running/{{pid}}', text = 'chat={{id}}' }}\nready = ['Ask elm:']"
        );
        sandbox.write(".config/okaeri/agents/elm.toml", description);
        Self { sandbox }
    }

    /// One that has the session `app`, which has been told `apple` and `banana`.
    fn with_session(form: &str) -> Self {
        let machine = Self::new(form);
        let sandbox = &machine.sandbox;
        sandbox.tmux().open("app", &sandbox.project("app"), &["elm"]).wait_for_text("Ask elm:");
        machine.say("apple", "apple");
        machine.say("banana", "apple banana");
        wait_for("its conversation to be recorded", || {
            sandbox.snapshot();
            let record = sandbox.stored().pop()?;
            (record["conversation"]["state"] == "known").then_some(())
        });
        machine
    }

    #[track_caller]
    fn say(&self, prompt: &str, known: &str) {
        let pane = self.sandbox.pane("app");
        pane.type_line(prompt);
        pane.wait_for_text(&format!("{prompt}\nknows [{known}]"));
    }

    /// Restores the session, expects the agent to know these words, and returns what okaeri said.
    #[track_caller]
    fn restore(&self, known: &str) -> String {
        let restored = self.sandbox.okaeri(&["restore", "app", "--json"]).success();
        assert_eq!(restored.row("app")["outcome"], "resumed");
        self.sandbox.pane("app").wait_for_text(&format!("knows [{known}]"));
        restored.stdout
    }

    /// The one file that the agent has written.
    fn file(&self) -> PathBuf {
        let mut path = self.sandbox.path(".elm/chats");
        while path.is_dir() {
            path = fs::read_dir(path).unwrap().next().unwrap().unwrap().path();
        }
        path
    }
}

fn is_repaired_and_follows_its_agent(form: &str) {
    let machine = Machine::with_session(form);
    let sandbox = &machine.sandbox;
    sandbox.power_cycle();
    fs::remove_dir_all(sandbox.path(".elm/chats")).unwrap();
    sandbox.okaeri(&["restore", "--dry-run"]).prints("was missing");
    assert!(machine.restore("apple banana").contains("was missing, and was repaired"));

    // The copy still has the prompt that is taken back.
    machine.say("undo", "apple");
    sandbox.power_cycle();
    assert!(!machine.restore("apple").contains("repaired"));

    sandbox.power_cycle();
    sandbox.write(machine.file(), "\0".repeat(40));
    assert!(machine.restore("apple").contains("repaired"));

    sandbox.power_cycle();
    fs::remove_dir_all(sandbox.path(".elm/chats")).unwrap();
    fs::remove_dir_all(sandbox.state_directory().join("vault")).unwrap();
    sandbox.okaeri(&["check"]).exits(1).prints("there is no copy");
    assert_eq!(sandbox.restore().exits(1).row("app")["outcome"], "fresh");
}

fn moves_there_and_back(form: &str) {
    let (home, away) = (Machine::with_session(form), Machine::new(form));
    let import = |to: &Machine, file: &str| to.sandbox.okaeri(&["import", file]);
    home.sandbox.okaeri(&["park", "app"]).success();
    let first = export(&home.sandbox);
    import(&away, &first).success();
    assert!(!away.sandbox.path(".elm").exists());
    assert!(!away.restore("apple banana").contains("repaired"));

    // Neither direction brings back what was taken back.
    away.say("undo", "apple");
    away.sandbox.okaeri(&["park", "app"]).success();
    import(&away, &first).success();
    import(&home, &export(&away.sandbox)).success();
    home.restore("apple");
    away.restore("apple");

    home.say("cherry", "apple cherry");
    away.say("date", "apple date");
    home.sandbox.okaeri(&["park", "app"]).success();
    import(&home, &export(&away.sandbox)).exits(1).prints("has gone another way");
    home.restore("apple cherry");
}

#[test]
fn a_directory_is_repaired_and_moved() {
    is_repaired_and_follows_its_agent("/");
    moves_there_and_back("/");
}

#[test]
fn a_whole_file_is_repaired_and_moved() {
    is_repaired_and_follows_its_agent(".txt");
    moves_there_and_back(".txt");
}

#[test]
fn rewritten_lines_are_repaired_and_moved() {
    is_repaired_and_follows_its_agent(".jsonl");
    moves_there_and_back(".jsonl");
}
