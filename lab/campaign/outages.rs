//! Something that okaeri needs is out of order for a while.

use std::path::PathBuf;
use std::process::Command;
use std::{fs, io};

use fastrand::Rng;
use okaeri_lab::{Sandbox, Signal, wait_until};

use crate::fleet::Fleet;

/// A small file system in the place of the state directory.
struct Disk(PathBuf);

impl Disk {
    fn mount(&self, options: &str) {
        let mut mount = Command::new("mount");
        mount.args(["-n", "-t", "tmpfs", "-o", options, "tmpfs"]);
        let mounted = mount.arg(&self.0).status();
        assert!(mounted.is_ok_and(|status| status.success()), "{mount:?}");
    }

    fn fill(&self) {
        let mut filler = fs::File::create(self.0.join("filler")).unwrap();
        let error = io::copy(&mut io::repeat(1), &mut filler).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::StorageFull);
    }

    fn free(&self) {
        fs::remove_file(self.0.join("filler")).unwrap();
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        _ = Command::new("umount").arg("-nl").arg(&self.0).status();
    }
}

pub fn run(rng: &mut Rng) {
    let sandbox = Sandbox::new();
    let state = sandbox.state_directory();
    fs::create_dir_all(&state).unwrap();
    let disk = Disk(state);
    disk.mount("size=4m,mode=700");
    let fleet = &mut Fleet::in_sandbox(sandbox, rng.fork());
    // Moved, so that it is unmounted before the sandbox is deleted.
    let disk = disk;

    let read_only = |_: &_| disk.mount("remount,ro");
    let writable = |_: &_| disk.mount("remount,rw");
    for at_boot in [false, true] {
        let (fill, free) = (|_: &_| disk.fill(), |_: &_| disk.free());
        endure(fleet, "a full disk", at_boot, fill, free);
        let what = "a read-only state directory";
        endure(fleet, what, at_boot, read_only, writable);
    }

    let (socket, server) = (fleet.sandbox.tmux().socket, fleet.sandbox.tmux().pid());
    let delete = |_: &_| fs::remove_file(&socket).unwrap();
    endure(fleet, "a deleted tmux socket", false, delete, |sandbox| {
        assert!(!socket.exists(), "a second server was started");
        sandbox.signal(server, Signal::USR1);
        wait_until("the socket", || socket.exists());
    });

    let server = fleet.sandbox.tmux().pid();
    let send = |signal| move |sandbox: &Sandbox| sandbox.signal(server, signal);
    let (stop, resume) = (send(Signal::STOP), send(Signal::CONT));
    endure(fleet, "a stopped tmux server", false, stop, resume);
}

fn endure(
    fleet: &mut Fleet,
    what: &str,
    at_boot: bool,
    begin: impl Fn(&Sandbox),
    end: impl Fn(&Sandbox),
) {
    fleet.work();
    if at_boot {
        fleet.power_cycle();
    }
    begin(&fleet.sandbox);
    let codes = ["snapshot", "restore"].map(|verb| {
        let output = fleet.sandbox.service(&[verb]);
        fleet.assert_safe();
        assert!(!output.stderr.is_empty(), "{verb} is silent on {what}");
        assert!(output.code <= 2, "{verb} has crashed: {output:#?}");
        format!("{verb} exits {}", output.code)
    });
    let running = fleet.sandbox.agents().len();
    end(&fleet.sandbox);

    fleet.recover();
    fleet.sandbox.snapshot();
    fleet.power_cycle();
    fleet.damage_transcripts();
    fleet.recover();
    let when = if at_boot { " at boot" } else { "" };
    println!("{what}{when}: {}; {running} running", codes.join(", "));
}
