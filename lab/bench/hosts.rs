//! One list of several hosts, each behind a real sshd.

use std::process::Stdio;
use std::time::Instant;

use okaeri_lab::ssh::Sshd;
use okaeri_lab::{Sandbox, Signal, json};

use crate::figure::{Figures, alternate, time};
use crate::fleet::Fleet;

pub fn listing(figures: &mut Figures) {
    let (here, names) = (Sandbox::new(), Vec::from_iter((0..10).map(|n| format!("host{n}"))));
    let fleets = Vec::from_iter(names.iter().map(|_| Fleet::start(Sandbox::new(), 20)));
    let servers = Vec::from_iter(fleets.iter().map(|fleet| Sshd::start(&fleet.sandbox)));
    for ((name, server), fleet) in names.iter().zip(&servers).zip(&fleets) {
        server.admit(&here, name);
        fleet.wait_until_screens_are_read();
    }
    here.configure("hosts", json!(names));
    assert_eq!(here.okaeri(&["ls", "--json"]).success().rows().len(), 200);
    let logins = || {
        let started = Instant::now();
        let log_in = |name| here.command("ssh").args([name, "true"]).stdin(Stdio::null()).spawn();
        for mut ssh in Vec::from_iter(names.iter().map(|name| log_in(name.as_str()).unwrap())) {
            assert!(ssh.wait().unwrap().success());
        }
        started.elapsed()
    };
    let times = alternate(11, || time(here.command("okaeri").arg("ls")), logins);
    figures.times("`ls`, 10 hosts of 20 sessions", times, 1.5);

    servers[0].signal(Signal::STOP);
    let started = Instant::now();
    let listed = here.run(here.command("okaeri").arg("ls").env_remove("OKAERI_HOST_WAIT"));
    listed.exits(1).says("host0");
    figures.absolute("the same, one host hangs", started.elapsed().as_secs_f64(), "s", 3.0);
    servers[0].signal(Signal::CONT);
}
