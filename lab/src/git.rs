//! Repositories with work in them, and what git says of that.

use std::path::Path;

use crate::Sandbox;

/// Runs a shell script in a directory, and returns what it prints.
#[track_caller]
pub fn run(sandbox: &Sandbox, directory: impl AsRef<Path>, script: &str) -> String {
    let mut shell = sandbox.command("sh");
    shell.args(["-ec", script]).current_dir(sandbox.path(directory));
    for role in ["AUTHOR", "COMMITTER"] {
        shell
            .env(format!("GIT_{role}_NAME"), "tester")
            .env(format!("GIT_{role}_EMAIL"), "tester@example.invalid");
    }
    sandbox.run(&mut shell).success().stdout
}

/// Makes `~/git/NAME` a repository with one commit that is pushed, one that is not, and every kind of change.
pub fn with_work(sandbox: &Sandbox, name: &str) {
    let script = r#"git init -q -b main; printf '.env\nbuild/\n' >.gitignore
        for file in kept changed staged deleted renamed 'a b' 日本; do echo "$file" >"$file"; done
        git add .; git commit -qm first; git tag v1; git branch other
        git remote add origin https://me:hush@example.invalid/app; git update-ref refs/remotes/origin/main HEAD
        git branch -q --set-upstream-to origin/main; echo more >>kept; git commit -qam unpushed
        echo one >>changed; echo one >>staged; git add staged; echo two >>staged; rm deleted; git mv renamed moved
        mkdir new build; echo new >new/file; echo soon >intended; git add -N intended; ln -s kept link
        chmod +x 'a b'; head -c 3000 /dev/urandom >binary; echo KEY=1 >.env; echo object >build/out"#;
    run(sandbox, sandbox.project(name), script);
}

/// The status, both diffs, the history and the files that are not ignored.
#[track_caller]
pub fn state(sandbox: &Sandbox, directory: impl AsRef<Path>) -> String {
    let script = "export GIT_OPTIONAL_LOCKS=0; git status; git -c diff.autoRefreshIndex=false diff --binary; git diff --cached --binary
        git log --format='%H %s'; git ls-files -oz --exclude-standard | xargs -0r cksum; git fsck --no-dangling 2>&1";
    run(sandbox, directory, script)
}
