//! All that holds for each real agent, in two long scenarios, since launches are slow.

use std::fs;
use std::path::Path;

use okaeri_lab::described_agents::{Build, Installed, visible};
use okaeri_lab::{Sandbox, Signal, Value, is_alive, programs, wait_for, wait_until};

use crate::described_agents::rows::{adopt, pid, snapshot_until};

pub struct RoundTrip {
    pub build: &'static Build,
    pub flags: &'static [&'static str],
    /// It overwrites its command line.
    pub hides_flags: bool,
    /// The command that begins a new conversation. aider has one for a whole repository.
    pub new: Option<&'static str>,
    /// What its screen shows in a permission mode that is narrower than the one it starts in.
    pub narrowed: Option<&'static str>,
}

impl RoundTrip {
    pub fn of(build: &'static Build, flags: &'static [&'static str]) -> Self {
        Self { build, flags, hides_flags: false, new: Some("/new"), narrowed: None }
    }

    /// Both are started by hand, in one directory.
    pub fn two_panes_outlive_a_power_cut(&self) {
        let sandbox = Sandbox::new();
        let agent = self.build.install(&sandbox);
        match self.new {
            Some(new) => self.each_gets_its_conversation(&agent, new),
            None => self.the_first_gets_the_conversation(&agent),
        }
    }

    fn each_gets_its_conversation(&self, agent: &Installed, new: &str) {
        let sandbox = agent.sandbox;
        let (one, two) = (agent.open("one", self.flags), agent.open("two", &[]));
        agent.ask(&one, "apple");
        agent.ask(&two, "forgotten");
        let forgotten = adopt(sandbox, "two");
        agent.start_over(&two, new, "forgotten");
        assert_eq!(agent.ask(&two, "banana"), ["banana"]);
        snapshot_until(sandbox, "two", |row| row["conversation"] != forgotten["conversation"]);
        if let Some(mode) = self.narrowed {
            agent.choose_mode(&two, mode);
        }
        let before = ["one", "two"].map(|name| adopt(sandbox, name));
        assert_eq!(before[0]["agent"], self.build.name);
        let check = sandbox.okaeri_in_login(&["check"]).stdout;
        assert_eq!(check.contains("flags are unknown"), self.hides_flags, "{check}");
        assert!(!check.contains("okaeri agents"), "{check}");

        sandbox.power_cycle();
        self.delete_conversation(sandbox, "two");
        let restored = sandbox.restore().success();
        for (name, before) in ["one", "two"].iter().zip(before) {
            assert_eq!(restored.row(name)["outcome"], "resumed");
            assert_eq!(restored.row(name)["conversation"], before["conversation"]);
        }
        // The two that are tied by their screens may draw the conversation after the prompt.
        let is_tied_by_screen = ["kimi", "pi"].contains(&self.build.name);
        assert!(is_tied_by_screen || !restored.stdout.contains("not verified"), "{restored:?}");
        assert_eq!(restored.stdout.contains("flags are unknown"), self.hides_flags);
        if !self.hides_flags {
            self.assert_has_flags(&restored.row("one"));
        }
        assert_eq!(agent.ask(&sandbox.pane("one"), "cherry"), ["apple", "cherry"]);
        assert_eq!(agent.ask(&sandbox.pane("two"), "date"), ["banana", "date"]);
        let screen = visible(&sandbox.pane("two"));
        assert!(self.narrowed.is_none_or(|mode| screen.contains(mode)), "{screen}");
    }

    fn the_first_gets_the_conversation(&self, agent: &Installed) {
        let sandbox = agent.sandbox;
        agent.ask(&agent.open("one", self.flags), "apple");
        agent.open("two", &[]);
        adopt(sandbox, "one");
        assert!(snapshot_until(sandbox, "two", |_| true)["conversation"].is_null());
        sandbox.okaeri_in_login(&["check"]).exits(1).prints("another aider writes to");

        sandbox.power_cycle();
        self.delete_conversation(sandbox, "one");
        let restored = sandbox.restore().exits(1);
        assert_eq!(restored.row("one")["outcome"], "resumed");
        assert_eq!(restored.row("two")["outcome"], "fresh");
        self.assert_has_flags(&restored.row("one"));
        assert_eq!(agent.ask(&sandbox.pane("one"), "cherry"), ["apple", "cherry"]);
        adopt(sandbox, "one");
        snapshot_until(sandbox, "two", |row| row["conversation"].is_null());
    }

    pub fn is_started_checked_revived_parked_and_moved(&self) {
        let (sandbox, other) = (&Sandbox::new(), &Sandbox::with_home_named("other.home"));
        let (agent, name) = (self.build.install(sandbox), self.build.name);
        self.record_launches(sandbox);
        let start = ["start", "app", "--name", "app", "--agent", name, "--"];
        sandbox.okaeri_in_login(&[&start, self.flags].concat()).success();
        let pane = sandbox.pane("app");
        // In 24 rows a welcome screen can hide the answer.
        sandbox.tmux().run(&["resize-window", "-t", &pane.id, "-x", "200", "-y", "50"]);
        agent.wait_until_idle(&pane);
        agent.ask(&pane, "elder");
        adopt(sandbox, "app");
        agent.begin_turn(&pane, "SLOW");
        snapshot_until(sandbox, "app", |row| row["activity"] == "busy");
        sandbox.okaeri_in_login(&["check"]).exits(1).prints("mid-turn");
        agent.end_slow_turn(&pane);
        let started = adopt(sandbox, "app");
        let check = sandbox.okaeri_in_login(&["check"]).stdout;
        assert!(
            !check.contains("flags are unknown") && !check.contains("okaeri agents"),
            "{check}"
        );
        sandbox.okaeri_in_login(&["agents", name, "--try", "app"]).success();

        let is_readable = !["aider", "kilo", "vibe"].contains(&name);
        // An agent shows its answer before it stores it.
        wait_until("the stored answer", || {
            !is_readable || sandbox.okaeri(&["search", "answered-SLOW"]).code == 0
        });
        let watcher = sandbox.watch();
        sandbox.kill(pid(&started), Signal::KILL);
        let revived = wait_for("the revival", || {
            let row = sandbox.status().row("app");
            (row["pid"] != started["pid"] && row["activity"] == "idle").then_some(row)
        });
        assert_eq!(revived["conversation"], started["conversation"]);
        self.assert_was_launched_with_flags(sandbox, &revived);
        sandbox.wait_for_record("app", |record| record["run"]["process"]["pid"] == revived["pid"]);
        watcher.stop(Signal::TERM);
        sandbox.okaeri(&["park", "app"]).success();
        wait_until("its last thread to end", || !is_alive(pid(&revived)));

        if is_readable {
            sandbox.okaeri(&["peek", "app"]).success().prints("answered-SLOW");
            sandbox.okaeri(&["search", "MARK-elder"]).success().prints("app");
        } else {
            let search = sandbox.okaeri(&["search", "MARK-elder"]);
            search.exits(1).warns(&format!("not searched: {name}"));
        }

        let archive = sandbox.path("sessions.tar.gz");
        let archive = archive.to_str().unwrap();
        sandbox.okaeri_in_login(&["export", "--output", archive]).success();
        sandbox.cut_power();
        // The old paths must not be there to be found.
        fs::remove_dir_all(&agent.project).unwrap();
        let agent = agent.install_on(other);
        self.record_launches(other);
        other.okaeri_in_login(&["import", archive]).success();
        let woken = other.service(&["restore", "--json", "app"]).success().row("app");
        assert_eq!(woken["outcome"], "resumed");
        self.assert_was_launched_with_flags(other, &woken);
        assert_eq!(agent.ask(&other.pane("app"), "fig"), ["elder", "SLOW", "fig"]);
    }

    /// For an agent that exits with 0 on SIGTERM too, so that only the keys tell the two apart.
    pub fn is_held_after_sigterm_and_closed_after(&self, quit: &str) {
        let sandbox = &Sandbox::new();
        let (agent, _watcher) = (self.build.install(sandbox), sandbox.watch());
        let talk = |name| {
            let pane = agent.open(name, &[]);
            sandbox.wait_for_record(name, |record| record["launch"]["examined"] == true);
            agent.ask(&pane, name);
            let pid = pid(&adopt(sandbox, name));
            (pane, pid)
        };
        let (pane, pid) = talk("killed");
        agent.begin_turn(&pane, "SLOW");
        sandbox.wait_for_record("killed", |record| record["mid_turn"] == true);
        sandbox.kill(pid, Signal::TERM);
        sandbox.wait_for_notice("killed", "held");
        let (pane, pid) = talk("quit");
        // What an agent writes as it quits must not be taken for a turn that the keys led to.
        agent.enter(&pane, quit, || {
            sandbox.okaeri(&["snapshot"]);
            !is_alive(pid)
        });
        sandbox.wait_for_record("quit", |record| record["state"] == "closed");
        assert_eq!(sandbox.status().row("killed")["state"], "waiting");
    }

    /// Only a script in its place sees the flags of an agent that hides them.
    fn record_launches(&self, sandbox: &Sandbox) {
        if self.hides_flags {
            let real = programs::listed_agent(self.build.name);
            let script = format!("echo \"$*\" >~/launched\nexec '{}' \"$@\"", real.display());
            sandbox.script(Path::new(".local/bin").join(self.build.name), &script);
        }
    }

    fn delete_conversation(&self, sandbox: &Sandbox, name: &str) {
        let record = sandbox.wait_for_record(name, |_| true);
        match record["conversation"]["transcript"].as_str().map(Path::new) {
            Some(path) if path.is_dir() => fs::remove_dir_all(path).unwrap(),
            Some(path) => fs::remove_file(path).unwrap(),
            None => assert_eq!(self.build.name, "kilo", "the others' conversations are files"),
        }
    }

    #[track_caller]
    fn assert_has_flags(&self, row: &Value) {
        let line = fs::read_to_string(format!("/proc/{}/cmdline", pid(row))).unwrap();
        assert!(line.contains(&self.flags.join("\0")), "no {:?} in {line:?}", self.flags);
    }

    #[track_caller]
    fn assert_was_launched_with_flags(&self, sandbox: &Sandbox, row: &Value) {
        if !self.hides_flags {
            return self.assert_has_flags(row);
        }
        let line = sandbox.read("launched");
        let resume = format!("--session {}", row["conversation"].as_str().unwrap());
        assert!(line.contains(&resume) && line.contains(&self.flags.join(" ")), "{line}");
    }
}
