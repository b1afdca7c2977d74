//! Where the programs under test are.

use std::env;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

pub const NEWEST_CLAUDE: &str = "2.1.358";
pub const OLDER_CLAUDE: &str = "2.1.289";

const LAB: &str = env!("CARGO_MANIFEST_DIR");

/// A sandbox brings its own of these or has none: the machine's must never be found.
const WITHHELD: &[&str] = &[
    "aider",
    "claude",
    "cline",
    "codex",
    "copilot",
    "gemini",
    "grok",
    "kilo",
    "kimi",
    "omp",
    "opencode",
    "pi",
    "qwen",
    "vibe",
    "okaeri",
    "ssh",
    "tmux",
    "systemctl",
    "loginctl",
    "systemd-run",
    "launchctl",
];

/// Where downloads are kept.
pub fn cache() -> PathBuf {
    let home = || env::home_dir().expect("HOME is set");
    let caches = || env::var_os("XDG_CACHE_HOME").map_or_else(|| home().join(".cache"), From::from);
    env::var_os("OKAERI_LAB_CACHE").map_or_else(|| caches().join("okaeri-lab"), From::from)
}

/// `target/debug` or the like: tests and examples are one level below it.
fn profile_directory() -> PathBuf {
    let program = env::current_exe().expect("the test has a path");
    program.ancestors().nth(2).expect("the test is in a target directory").into()
}

/// Cargo builds it for every test of the `okaeri` package.
pub fn okaeri() -> PathBuf {
    profile_directory().join("okaeri")
}

/// The last release, as `lab/build-released` has built it.
pub fn released_okaeri() -> PathBuf {
    let program = cache().join(format!("okaeri-{}", include_str!("../released.txt").trim()));
    assert!(program.exists(), "the last release has not been built: run lab/build-released");
    program
}

/// The tmux under test: `OKAERI_LAB_TMUX`, or else the one on PATH.
pub fn tmux() -> PathBuf {
    env::var_os("OKAERI_LAB_TMUX").map_or_else(|| tool("tmux"), From::from)
}

/// A program on PATH, or one that `scripts/setup` put in the cache.
pub fn tool(name: &str) -> PathBuf {
    find_tool(name).unwrap_or_else(|| panic!("{name} is not installed: run scripts/setup --full"))
}

/// conda-forge's build of a program.
pub fn from_conda(name: &str) -> PathBuf {
    let program = cache().join(name).join("bin").join(name);
    assert!(program.exists(), "{name} has not been fetched: run scripts/setup --full");
    program
}

fn find_tool(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let directories =
        env::split_paths(&path).chain([cache().join("tools/bin"), "/usr/sbin".into()]);
    directories.map(|directory| directory.join(name)).find(|program| program.is_file())
}

/// A real agent that is listed in `lab/agents.txt`. If `OKAERI_LAB_AGENTS` names another list,
/// the version there takes the place of the newest one here.
pub fn real_agent(name: &str, version: &str) -> PathBuf {
    if let Ok(test) = env::var("NEXTEST_TEST_NAME") {
        let is_marked = test.split("::").any(|part| part.starts_with("real_"));
        assert!(is_marked, "{test} uses the real {name}, so its name has to start with real_");
    }
    let other_list = env::var_os("OKAERI_LAB_AGENTS").filter(|_| version == pinned_version(name));
    let version = other_list.map_or(version.into(), |list| version_in(Path::new(&list), name));
    let installed = cache().join(format!("{name}-{version}"));
    let places = ["node_modules/.bin", "bin"].map(|bin| installed.join(bin).join(name));
    let program = places.into_iter().find(|program| program.exists());
    program
        .unwrap_or_else(|| panic!("{name} {version} has not been fetched: run scripts/test --full"))
}

/// A real agent, at the first version that is listed for it.
pub fn listed_agent(name: &str) -> PathBuf {
    real_agent(name, &pinned_version(name))
}

/// The first version of a program in `lab/agents.txt`.
pub fn pinned_version(name: &str) -> String {
    version_in(&Path::new(LAB).join("agents.txt"), name)
}

fn version_in(list: &Path, name: &str) -> String {
    let text = fs::read_to_string(list).expect("the list of agents is readable");
    let rest = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
    let version = rest.and_then(|rest| rest.split(' ').next());
    version.unwrap_or_else(|| panic!("{name} is not in {}", list.display())).into()
}

/// The Node that `lab/fetch` installs for the agents that need a new one.
pub fn node_26() -> PathBuf {
    cache().join("node-26/bin/node")
}

/// Cargo does not build another package's examples for a test, so this does if need be.
pub fn stand_in() -> PathBuf {
    let profile = profile_directory();
    let program = profile.join("examples/stand-in");
    let lock = File::create(profile.join("stand-in.lock")).expect("the target is writable");
    lock.lock().expect("the target allows locks");

    let sources = entries(&Path::new(LAB).join("stand-in"));
    if sources.map(|source| modified(&source)).max() > Some(modified(&program)) {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(LAB).args(["build", "--offline", "--workspace", "--example", "stand-in"]);
        cargo.arg("--target-dir").arg(profile.parent().expect("a profile is in a target"));
        cargo.args(profile.ends_with("release").then_some("--release"));
        assert!(cargo.status().is_ok_and(|status| status.success()), "failed: {cargo:?}");
    }
    program
}

/// A directory of links to the machine's ordinary programs, for a sandbox's PATH. It is made
/// anew when a program has been installed.
pub fn system_directory() -> PathBuf {
    let mut sources = Vec::from(["/usr/local/bin", "/usr/bin", "/bin"].map(PathBuf::from));
    sources.push(cache().join("tools/bin"));
    let node = find_tool("node");

    let mut hasher = DefaultHasher::new();
    (sources.iter().map(|source| modified(source)).collect::<Vec<_>>(), &node).hash(&mut hasher);
    let directory = profile_directory().join(format!("system-{:x}", hasher.finish()));
    if !directory.exists() {
        let draft = tempfile::tempdir_in(profile_directory()).expect("the target is writable");
        for program in node.into_iter().chain(sources.iter().flat_map(|source| entries(source))) {
            let name = program.file_name().expect("an entry has a name");
            if !WITHHELD.iter().any(|withheld| name == *withheld) {
                // The first of a name wins, as on PATH.
                let _ = symlink(&program, draft.path().join(name));
            }
        }
        // Another test may have been quicker.
        let _ = fs::rename(draft.path(), &directory);
    }
    directory
}

/// What is in a directory; nothing if it does not exist.
pub fn entries(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}
