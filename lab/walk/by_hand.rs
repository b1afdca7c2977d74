//! What a person would see: the variables of a new pane, and no secret anywhere.

use std::path::Path;

use okaeri_lab::process::{Variables, parse};
use okaeri_lab::{Sandbox, wait_for};

use crate::launches::{MARKED, type_in_shell};

/// The variables of a pane that is opened in that directory now.
pub fn variables(sandbox: &Sandbox, directory: &Path) -> Variables {
    let pane = type_in_shell(sandbox, "by-hand", directory, "env -0 >~/new; mv ~/new ~/by-hand");
    let environ = wait_for("the pane's variables", || {
        Some(sandbox.read("by-hand")).filter(|text| !text.is_empty())
    });
    let variables = parse(&environ, &pane.format("#{pane_tty}"));
    std::fs::remove_file(sandbox.path("by-hand")).unwrap();
    pane.tmux.run(&["kill-pane", "-t", &pane.id]);
    variables
}

/// Searches okaeri's files, an archive, and all that okaeri has printed. The vault is left out,
/// since a transcript holds whatever the agent was told.
pub fn assert_no_secret_has_leaked(sandbox: &Sandbox) {
    let script = format!(
        "okaeri export -o all.tar.gz; okaeri check; okaeri log; okaeri restore --dry-run
        okaeri ls --json | grep -o '\"label\": .*' | cut -d'\"' -f4 | xargs -rn1 okaeri show
        tar -xzOf all.tar.gz --wildcards '*manifest*' >manifest || exit 2
        grep -rl {MARKED} manifest .local/state/okaeri --exclude-dir vault --exclude kept-variables.json
        grep -rl {MARKED} ../jobs --include stdout --include stderr; exit 0"
    );
    let output = sandbox.run(sandbox.command("sh").args(["-c", &script])).success();
    let is_found = |line: &&str| {
        line.contains(MARKED)
            || ["manifest", ".local/", "../jobs"].iter().any(|start| line.starts_with(start))
    };
    assert_eq!(
        output.stdout.lines().chain(output.stderr.lines()).find(is_found),
        None,
        "a secret has leaked"
    );
}
