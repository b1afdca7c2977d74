//! What is kept beside a transcript, and what must not be.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

use okaeri_lab::{Sandbox, json, programs};

const PASSWORD: &str = "made-up-password-from-a-hook";

fn is_below(sandbox: &Sandbox, text: &str, directory: &Path) -> bool {
    sandbox.run(sandbox.command("grep").args(["-rqF", text]).arg(directory)).code == 0
}

#[test]
fn plans_and_uploads_are_kept_and_renewed_and_a_hooks_secret_is_not_copied() {
    let sandbox = Sandbox::with_claude(programs::NEWEST_CLAUDE);
    let hook = sandbox
        .script("hook", &format!(r#"echo 'export PASSWORD={PASSWORD}' >>"$CLAUDE_ENV_FILE""#));
    let hooks = json!({"SessionStart": [{"hooks": [{"type": "command", "command": hook}]}]});
    sandbox.set_claude_setting("hooks", hooks);
    sandbox.write("git/app/.claude/settings.json", json!({"cleanupPeriodDays": 3}).to_string());
    let pane = sandbox.start_in("app", &sandbox.project("app"), &["--permission-mode", "plan"]);
    pane.ask("apple");
    assert!(is_below(&sandbox, PASSWORD, &sandbox.path(".claude/session-env")));

    // The agent tells the model where its plan is to go.
    let transcript = sandbox.transcript(&pane.conversation());
    let text = sandbox.read(&transcript);
    let (plan, _) = text.split_once(r#""planFilePath":""#).unwrap().1.split_once('"').unwrap();
    let plan = sandbox.write(plan, "a made-up plan");
    let upload =
        sandbox.write(format!(".claude/uploads/{}/a.txt", pane.conversation()), "a made-up upload");
    sandbox.write(".claude/plans/other.md", "another conversation's plan");
    let old = SystemTime::now() - Duration::from_secs(60 * 60 * 60);
    for path in [&transcript, &plan, &upload] {
        File::open(path).unwrap().set_modified(old).unwrap();
    }
    sandbox.snapshot();
    for path in [&transcript, &plan, &upload] {
        assert!(path.metadata().unwrap().modified().unwrap() > old, "{}", path.display());
    }

    sandbox.okaeri(&["export", "-o", "all.tar.gz"]).success();
    fs::create_dir(sandbox.path("unpacked")).unwrap();
    sandbox.run(sandbox.command("tar").args(["-xf", "all.tar.gz", "-C", "unpacked"])).success();
    for copy in [sandbox.state_directory(), sandbox.path("unpacked")] {
        assert!(
            is_below(&sandbox, "a made-up plan", &copy)
                && is_below(&sandbox, "a made-up upload", &copy)
        );
        assert!(!is_below(&sandbox, PASSWORD, &copy));
        assert!(!is_below(&sandbox, "another conversation's plan", &copy));
    }

    sandbox.reboot();
    fs::remove_file(&plan).unwrap();
    fs::remove_file(&upload).unwrap();
    sandbox.restore().success();
    assert_eq!([sandbox.read(plan), sandbox.read(upload)], ["a made-up plan", "a made-up upload"]);
}
