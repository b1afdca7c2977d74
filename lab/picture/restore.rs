//! Real Claude Code sessions, lost and brought back.

use okaeri_lab::Sandbox;
use okaeri_lab::programs::NEWEST_CLAUDE;

/// Wide characters go last in a line, since an SVG does not give them exactly two cells.
const SESSIONS: [(&str, &str); 4] = [
    ("api", "fix the login bug"),
    ("blog", "draft the release post"),
    ("infra", "why is the backup slow?"),
    ("kakeibo", "月ごとのグラフを追加して"),
];

/// What the terminal shows, with its colours.
pub fn screen() -> String {
    let sandbox = Sandbox::with_claude(NEWEST_CLAUDE);
    for (name, prompt) in SESSIONS {
        sandbox.start(name).ask(prompt);
    }
    sandbox.snapshot();
    let blog = sandbox.pane("blog").agent();
    sandbox.power_cycle();
    std::fs::remove_file(blog.transcript().unwrap()).unwrap();

    let mut screen =
        String::from("\x1b[2m# The power was cut, and one transcript was deleted.\x1b[0m\n");
    for command in ["restore", "status"] {
        let output =
            sandbox.command("okaeri").arg(command).env("CLICOLOR_FORCE", "1").output().unwrap();
        assert!(output.status.success(), "{output:?}");
        screen += &format!(
            "\x1b[1m$ okaeri {command}\x1b[0m\n{}\n",
            String::from_utf8_lossy(&output.stdout)
        );
    }
    screen
}
