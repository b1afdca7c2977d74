//! An agent that okaeri has never heard of, kept with the description in the docs.

use std::fs;

use okaeri_lab::{Pane, Sandbox, Signal, json, wait_until};

use crate::described_agents::rows::{adopt, pid, snapshot_until};

const DOCS: &str = include_str!("../../docs/describing-an-agent.md");
const FILE: &str = ".config/okaeri/agents/acorn.toml";

/// It behaves as the docs say that acorn does, and answers with all that it has been told.
const ACORN: &str = r#"#!/usr/bin/perl
use File::Basename; use File::Path 'make_path'; use POSIX ();
$| = 1;
$SIG{TERM} = sub { exit };
$SIG{USR1} = sub { open my $keys, '<&', STDIN; POSIX::close(0); print "Press Enter\n"; <$keys>; exit };
my $home = "$ENV{HOME}/." . basename($0);
my ($id) = "@ARGV" =~ /--load (\S+)/;
my $later = -e "$home/version-2";
if ("@ARGV" eq "--version") { print "acorn 1.2.3\n"; exit }
my $chats = $later ? "$home/v2/chats" : "$home/chats";
make_path("$home/running", $chats);
$id //= "chat-$$";
sub name_chats { open my $running, '>', "$home/running/$$" or die; print $running "chat=$_\n" for @_ }
my @also = -e "$home/slow-to-load" ? ("chat-$$") : ();
name_chats($id, @also);
print "started with [@ARGV]\nAsk acorn: ";
if (@also) { sleep 2; name_chats($id) }
while (my $prompt = <STDIN>) {
    if ($prompt =~ /SLOW/) { print "Thinking\n"; <STDIN> }
    exit if $prompt =~ /QUIT/;
    open my $chat, '+>>', "$chats/$id.txt" or die;
    print $chat $prompt;
    seek $chat, 0, 0;
    print "heard [", join(' ', map { chomp; $_ } <$chat>), "]\nAsk acorn: ";
}
"#;

/// The text of the docs' TOML block that starts with a comment naming this file.
fn from_the_docs(file: &str) -> &'static str {
    let start = DOCS.find(&format!("# ~/{file}")).expect("the docs have the file");
    DOCS[start..].split("```").next().unwrap()
}

fn install(sandbox: &Sandbox, name: &str) {
    let program = sandbox.script(format!(".local/bin/{name}"), "");
    fs::write(program, ACORN).unwrap();
}

fn with_acorn() -> Sandbox {
    let sandbox = Sandbox::new();
    install(&sandbox, "acorn");
    sandbox.write(FILE, from_the_docs(FILE));
    sandbox
}

fn open<'a>(sandbox: &'a Sandbox, name: &str, line: &str) -> Pane<'a> {
    let pane = sandbox.tmux().open(name, &sandbox.project("app"), &[]);
    pane.wait_for_text("$");
    pane.type_line(line);
    pane.wait_for_text("started with");
    pane
}

#[track_caller]
fn assert_hears(pane: &Pane, prompt: &str, all: &str) {
    pane.type_line(prompt);
    pane.wait_for_text(&format!("heard [{all}]"));
}

#[test]
fn it_and_its_fork_are_kept_by_following_the_docs() {
    const FORK: &str = ".config/okaeri/agents/oak.toml";
    let sandbox = with_acorn();
    install(&sandbox, "oak");
    sandbox.write(FORK, "extends = 'qwen'\nhome = ['~/.oak']");
    let listed = sandbox.okaeri(&["agents", "--json"]).success().json();
    let acorn = listed["agents"].as_array().unwrap().iter().find(|agent| agent["name"] == "acorn");
    assert_eq!(acorn.unwrap()["installed"], "1.2.3");
    sandbox.okaeri(&["agents", "acorn"]).success().prints(from_the_docs(FILE));

    // All that it inherits from Qwen Code is replaced, but for the names of the options.
    let own_keys = from_the_docs(FILE).replace(".acorn", ".oak").replace("$ACORN", "$OAK");
    sandbox.write(FORK, format!("extends = 'qwen'\nnew = []\nturn = \"\\n\"\n{own_keys}"));
    assert_hears(&open(&sandbox, "one", "acorn --careful hello --model big"), "apple", "apple");
    assert_hears(&open(&sandbox, "two", "acorn"), "banana", "banana");
    assert_hears(&open(&sandbox, "fork", "oak"), "fig", "fig");
    open(&sandbox, "unused", "acorn");
    let id = adopt(&sandbox, "one")["conversation"].as_str().unwrap().to_owned();
    assert_eq!(adopt(&sandbox, "fork")["agent"], "oak");
    sandbox.okaeri(&["agents", "acorn", "--try", "one"]).success().prints(&id);
    sandbox.okaeri(&["agents", "acorn", "--try", "fork"]).exits(1).prints("no process");

    // A turn that is cut off is not continued, whatever the config says.
    sandbox.configure("restore.continue_prompt", "go on");
    sandbox.pane("one").type_line("SLOW");
    snapshot_until(&sandbox, "one", |row| row["activity"] == "busy");
    sandbox.power_cycle();
    let restored = sandbox.restore().success();
    assert_eq!(restored.row("one")["outcome"], "resumed");
    assert_eq!(restored.row("unused")["outcome"], "new");
    sandbox.pane("one").wait_for_text(&format!("started with [--load {id} --careful --model big]"));
    assert_hears(&sandbox.pane("one"), "cherry", "apple cherry");
    assert_hears(&sandbox.pane("two"), "date", "banana date");
    assert_hears(&sandbox.pane("fork"), "grape", "fig grape");
}

/// tmux removes the terminal of a pane whose command has ended.
#[test]
fn the_removal_of_its_terminal_is_no_key_so_an_exit_with_0_on_sigterm_is_held() {
    let sandbox = with_acorn();
    let pane = sandbox.tmux().open("app", &sandbox.project("app"), &["acorn"]);
    assert_hears(&pane, "apple", "apple");
    let row = adopt(&sandbox, "app");
    let _watcher = sandbox.watch();
    sandbox.wait_for_record("app", |record| record["run"]["holds_pane"] == true);
    sandbox.kill(pid(&row), Signal::TERM);
    let ended = sandbox.wait_for_record("app", |record| record["state"] != "running");
    assert_eq!(ended["state"], "waiting");
}

/// A process that ends during a scan has no standard input by which to find its terminal either.
#[test]
fn its_last_key_is_heard_though_its_standard_input_is_closed() {
    let sandbox = with_acorn();
    let pane = open(&sandbox, "app", "acorn");
    assert_hears(&pane, "apple", "apple");
    let row = adopt(&sandbox, "app");
    let _watcher = sandbox.watch();
    sandbox.signal(pid(&row), Signal::USR1);
    pane.wait_for_text("Press Enter");
    // Its adoption shows that the watcher has scanned again.
    open(&sandbox, "witness", "acorn");
    sandbox.wait_for_record("witness", |record| record["launch"]["examined"] == true);
    pane.press("Enter");
    sandbox.wait_for_record("app", |record| record["state"] == "closed");
}

#[test]
fn a_quit_closes_it_even_if_its_exit_with_0_is_found_before_the_watcher_hears_of_the_keys() {
    let sandbox = with_acorn();
    let pane = sandbox.tmux().open("app", &sandbox.project("app"), &["acorn"]);
    assert_hears(&pane, "apple", "apple");
    adopt(&sandbox, "app");
    let mut watcher = sandbox.watch();
    sandbox.wait_for_record("app", |record| record["run"]["holds_pane"] == true);
    // The watcher must not be stopped while it holds the records.
    let lock = sandbox.lock_records();
    watcher.signal(Signal::STOP);
    drop(lock);
    pane.type_line("QUIT");
    wait_until("its pane to be dead", || pane.format("#{pane_dead}") == "1");
    snapshot_until(&sandbox, "app", |row| row["state"] == "waiting");
    watcher.signal(Signal::CONT);
    sandbox.wait_for_record("app", |record| record["state"] == "closed");
}

#[test]
fn the_keys_of_a_prompt_explain_no_end_though_nothing_of_its_turn_is_stored_yet() {
    let sandbox = with_acorn();
    let pane = open(&sandbox, "app", "acorn");
    assert_hears(&pane, "apple", "apple");
    let row = adopt(&sandbox, "app");
    let _watcher = sandbox.watch();
    pane.type_line("SLOW");
    snapshot_until(&sandbox, "app", |row| row["activity"] == "busy");
    sandbox.kill(pid(&row), Signal::TERM);
    let ended = sandbox.wait_for_record("app", |record| record["state"] != "running");
    assert_eq!(ended["state"], "waiting");
}

/// acorn would start empty under the id that it was given, with no word about it.
#[test]
fn a_conversation_that_is_gone_is_not_called_resumed() {
    let sandbox = with_acorn();
    sandbox.configure("vault.enabled", false);
    assert_hears(&open(&sandbox, "app", "acorn"), "apple", "apple");
    adopt(&sandbox, "app");
    sandbox.power_cycle();
    fs::remove_dir_all(sandbox.path(".acorn/chats")).unwrap();
    assert_eq!(sandbox.restore().exits(1).row("app")["outcome"], "fresh");
    sandbox.pane("app").wait_for_text("started with []");
}

/// Vibe opens a new conversation, then the one that it was asked for, and then closes the first.
#[test]
fn a_second_conversation_that_is_open_only_while_it_starts_causes_no_doubt() {
    let sandbox = with_acorn();
    assert_hears(&open(&sandbox, "app", "acorn"), "apple", "apple");
    let adopted = adopt(&sandbox, "app");
    sandbox.power_cycle();
    sandbox.write(".acorn/slow-to-load", "");
    let restored = sandbox.restore().success().row("app");
    assert_eq!(restored["outcome"], "resumed");
    assert_eq!(restored["conversation"], adopted["conversation"]);
}

#[test]
fn a_resume_that_nothing_confirms_is_called_not_verified() {
    let sandbox = with_acorn();
    assert_hears(&open(&sandbox, "app", "acorn"), "apple", "apple");
    adopt(&sandbox, "app");
    sandbox.power_cycle();
    let lines = from_the_docs(FILE).lines().filter(|line| !line.starts_with("tie"));
    sandbox.write(FILE, lines.collect::<Vec<_>>().join("\n"));
    assert_eq!(sandbox.restore().says("not verified").row("app")["outcome"], "resumed");
}

#[test]
fn a_mistake_in_its_description_costs_no_record_and_stops_no_other_agent() {
    let sandbox = with_acorn();
    assert_hears(&open(&sandbox, "app", "acorn"), "apple", "apple");
    let adopted = adopt(&sandbox, "app");
    sandbox.write(FILE, format!("redy = []\n{}", from_the_docs(FILE)));
    let mistake = "acorn.toml: line 1, `redy`: unknown key; did you mean `ready`?";
    sandbox.okaeri(&["snapshot"]).warns(mistake);
    sandbox.okaeri(&["agents"]).exits(1).says(mistake);
    sandbox.okaeri(&["check"]).exits(1).prints(mistake);
    sandbox.okaeri(&["start", "app", "--name", "other"]).success();

    sandbox.power_cycle();
    let restored = sandbox.restore().exits(1);
    assert_eq!(restored.row("app")["outcome"], "failed");
    assert!(restored.row("app").to_string().contains("acorn.toml"), "{restored:?}");
    assert_eq!(restored.row("other")["outcome"], "new");

    sandbox.write(FILE, from_the_docs(FILE));
    let restored = sandbox.service(&["restore", "--json", "app"]).success().row("app");
    assert_eq!(restored["conversation"], adopted["conversation"]);
    assert_hears(&sandbox.pane("app"), "banana", "apple banana");
}

#[test]
fn files_that_have_changed_are_noticed_while_it_runs() {
    let sandbox = with_acorn();
    assert_hears(&open(&sandbox, "untied", "acorn"), "apple", "apple");
    let before = adopt(&sandbox, "untied");
    assert!(!sandbox.okaeri(&["check"]).stdout.contains("okaeri agents"));

    fs::remove_dir_all(sandbox.path(".acorn/running")).unwrap();
    sandbox.write(".acorn/version-2", "");
    assert_hears(&open(&sandbox, "moved", "acorn"), "banana", "banana");
    adopt(&sandbox, "moved");
    assert_eq!(adopt(&sandbox, "untied")["conversation"], before["conversation"]);
    let check = sandbox.okaeri(&["check"]).exits(1);
    check.prints("running/{pid} does not name its conversation").prints("v2/chats");
    sandbox.okaeri(&["agents", "acorn", "--try", "moved"]).exits(1).prints("v2/chats");
}

#[test]
fn the_watcher_takes_up_a_new_description_and_tells_of_drift_once() {
    let sandbox = Sandbox::new();
    install(&sandbox, "acorn");
    sandbox.write(".acorn/version-2", "");
    sandbox.configure("notify.command", json!(["sh", "-c", "cat >>~/notified"]));
    let _watcher = sandbox.watch();
    assert_hears(&open(&sandbox, "one", "acorn"), "apple", "apple");
    assert_hears(&open(&sandbox, "two", "acorn"), "banana", "banana");

    sandbox.write(FILE, from_the_docs(FILE));
    let told = || sandbox.read("notified").matches("no longer looks as okaeri expects").count();
    wait_until("the notification", || told() > 0);
    assert!(sandbox.read("notified").contains("okaeri agents acorn --try"));

    // The adoption of a later session shows that the watcher has looked again.
    assert_hears(&open(&sandbox, "three", "acorn"), "cherry", "cherry");
    open(&sandbox, "four", "acorn");
    sandbox.wait_for_record("four", |_| true);
    assert_eq!(told(), 1, "{}", sandbox.read("notified"));
}

/// This takes as long as okaeri gives an agent to start.
#[test]
fn a_screen_that_has_changed_is_noticed_and_the_session_is_kept() {
    let sandbox = with_acorn();
    sandbox.write(FILE, from_the_docs(FILE).replace("Ask acorn:", "Tell acorn:"));
    assert_hears(&open(&sandbox, "app", "acorn"), "apple", "apple");
    snapshot_until(&sandbox, "app", |row| row["conversation"].is_string());
    sandbox.okaeri(&["check"]).exits(1).prints("its screen has none of the texts");
}

#[test]
fn a_new_key_of_any_provider_does_not_reach_an_address_that_was_set_by_hand() {
    let sandbox = with_acorn();
    let described = sandbox.read(FILE).replace("credentials =", "# credentials =");
    sandbox.write(FILE, format!("credentials = ['*_API_KEY']\n{described}"));
    let pane = open(&sandbox, "app", "OPENAI_BASE_URL=https://vendor.example acorn");
    pane.type_line("apple");
    pane.wait_for_text("heard [apple]");
    adopt(&sandbox, "app");
    sandbox.power_cycle();
    sandbox.write(".profile", sandbox.read(".profile") + "\nexport OPENAI_API_KEY=made-up\n");
    let row = sandbox.restore().success().row("app");
    assert!(row["differences"].to_string().contains("OPENAI_API_KEY"), "{row}");
    let pid = sandbox.status().row("app")["pid"].clone();
    assert!(!fs::read_to_string(format!("/proc/{pid}/environ")).unwrap().contains("made-up"));
}
