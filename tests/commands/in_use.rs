//! What lives only in a running agent is never ended unasked, and never in silence.

use okaeri_lab::{Sandbox, is_alive};

use crate::commands::scenes::{begin_background_work, hit_a_limit, kept, schedule_a_task};

/// Four sessions, each named after what it would lose.
fn in_use(sandbox: &Sandbox) -> [u32; 4] {
    kept(sandbox, "draft").type_text("half a thought");
    begin_background_work(&kept(sandbox, "job"));
    schedule_a_task(sandbox, &kept(sandbox, "schedule"));
    hit_a_limit(sandbox, &kept(sandbox, "limit"));
    ["draft", "job", "schedule", "limit"].map(|name| sandbox.pane(name).agent().pid)
}

#[test]
fn parking_by_time_spares_them_and_a_direct_command_says_what_it_ended() {
    let sandbox = Sandbox::new();
    let pids = in_use(&sandbox);
    kept(&sandbox, "idle");
    sandbox.okaeri(&["park", "--idle", "1h"]).success().prints("no session has been idle");
    sandbox.okaeri(&["park", "--idle", "soon"]).exits(2).warns("length of time");
    sandbox.okaeri(&["park", "--idle", "0"]).success().prints("parked idle");
    assert!(pids.into_iter().all(is_alive));

    sandbox.okaeri(&["stop", "draft"]).success().prints("this ended a half-typed prompt");
    sandbox.okaeri(&["park", "schedule"]).success().prints("this ended a scheduled task");
    sandbox.okaeri(&["stop", "limit"]).success().prints("this ended a wait for a usage limit");
    sandbox.okaeri(&["restart", "job"]).success().prints("it lost a background command");
    sandbox.okaeri(&["log", "job"]).prints("this ended a background job");
}

#[test]
fn the_watcher_parks_none_of_them() {
    let sandbox = Sandbox::new();
    // Used first, they have been unused for longest when the idle one is taken.
    let pids = in_use(&sandbox);
    kept(&sandbox, "idle");
    kept(&sandbox, "latest");
    sandbox.configure("watch.park_after", "1s");
    let _watcher = sandbox.watch();
    sandbox.wait_for_state("idle", "parked");
    assert!(pids.into_iter().all(is_alive));
}

#[test]
fn when_idle_waits_for_a_draft_and_a_job_but_not_for_a_schedule_or_a_limit() {
    let sandbox = Sandbox::new();
    let [draft, job, ..] = in_use(&sandbox);
    let when_idle = |names: &[&str]| {
        sandbox.spawn(sandbox.command("okaeri").args(["restart", "--when-idle"]).args(names))
    };
    when_idle(&["schedule", "limit"]).wait().success();
    let restart = when_idle(&["--all"]);
    restart.wait_for_text("waiting for draft: it has a half-typed prompt");
    assert!(is_alive(draft) && sandbox.pane("draft").screen().contains("half a thought"));
    sandbox.pane("draft").press("Enter");
    restart.wait_for_text("waiting for job: it has a background job");
    assert!(is_alive(job));
    sandbox.write("done", "");
    restart.wait().success();
    assert_eq!(sandbox.pane("draft").ask("more"), "turns=3 seen=[apple|half a thought|more]");
}
