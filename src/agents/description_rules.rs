//! What the keys of a description must satisfy together, for an agent with no code of its own.

use super::description::Description;
use super::pattern::PathPattern;
use super::tie::Tie;

/// The key to blame, and what is wrong with it.
pub type Broken = (&'static str, &'static str);

pub fn check(description: &Description) -> Result<(), Broken> {
    check_command_line(description)?;
    check_screen(description)?;
    check_home(description)?;
    check_store(description)
}

fn require(holds: bool, key: &'static str, what: &'static str) -> Result<(), Broken> {
    if holds { Ok(()) } else { Err((key, what)) }
}

fn check_command_line(description: &Description) -> Result<(), Broken> {
    const NO_RESUME: &str = "give the arguments that resume, such as [\"--resume\", \"{id}\"]";
    const NO_REHEARSAL: &str = "a described agent is not rehearsed; remove this key";
    let Description { program, resume, new, rehearse, .. } = description;
    let has_letters = |name: &String| name.contains(char::is_alphanumeric);
    require(program.iter().all(has_letters), "program", "each needs a name, or part of a path")?;
    require(!resume.is_empty(), "resume", NO_RESUME)?;
    require(rehearse.is_empty(), "rehearse", NO_REHEARSAL)?;
    for (key, words) in [("resume", resume), ("new", new)] {
        let has_other = |word: &String| word != "{args}" && word.replace("{id}", "").contains('{');
        require(!words.iter().any(has_other), key, "the only placeholders are {id} and {args}")?;
    }
    require(new.is_empty() || new.concat().contains("{id}"), "new", "it needs {id}")
}

fn check_screen(description: &Description) -> Result<(), Broken> {
    const NO_READY: &str = "give some text that is on the screen when it takes a prompt";
    let Description { ready, dialogs, modes, mode, .. } = description;
    require(!ready.is_empty(), "ready", NO_READY)?;
    let are_alike = mode.len() == modes.len() && modes.iter().all(|name| mode.contains_key(name));
    require(are_alike, "modes", "list the same names as under `mode`")?;
    for (key, texts) in [
        ("ready", ready),
        ("busy", &description.busy),
        ("asking", &description.asking),
        ("empty", &description.empty),
        ("resumed", &description.resumed),
        ("missing", &description.missing),
        ("dialogs", &dialogs.iter().map(|(text, _)| text.clone()).collect()),
        ("mode", &mode.values().flat_map(|mode| mode.shown.clone()).collect()),
    ] {
        let has_blank = texts.iter().any(|text| text.trim().is_empty());
        require(!has_blank, key, "a blank text is on every screen")?;
    }
    Ok(())
}

fn check_home(description: &Description) -> Result<(), Broken> {
    const NO_HOME: &str = "give the directory that its paths are in, such as [\"~/.name\"]";
    const LOOSE: &str = "each must start with ~/, /, a $VARIABLE or {repository}";
    let Description { home, store, tie, .. } = description;
    require(!home.is_empty() || store.is_none() && tie.is_none(), "home", NO_HOME)?;
    let is_anchored = |path: &String| {
        let first = path.split('/').next().unwrap_or_default();
        path.starts_with(['$', '/']) || ["~", Description::REPOSITORY].contains(&first)
    };
    require(home.iter().all(is_anchored), "home", LOOSE)
}

fn check_store(description: &Description) -> Result<(), Broken> {
    let Description { store, tie, cwd, said, .. } = description;
    let store_has_id = store.as_ref().map(|store| store.source().contains("{id}"));
    if description.has_ids() {
        require(store_has_id != Some(false), "store", "it needs {id}, as `resume` has")?;
    } else {
        const NO_FILE: &str = "with no {id} in `resume`, give the one conversation's file";
        require(tie.is_none() && store_has_id != Some(true), "resume", "it needs {id}")?;
        require(store.is_some(), "store", NO_FILE)?;
    }

    let check_in = |key, file: &Option<PathPattern>| {
        const WRONG: &str = "`in` names a file if, and only if, `store` is a directory";
        let store = store.as_ref().ok_or((key, "it needs `store`"))?;
        require(store.is_directory() == file.is_some(), key, WRONG)
    };
    if let Some(Tie::Shown { file, .. }) = tie {
        check_in("tie", file)?;
    }
    if let Some(said) = said {
        check_in("said", &said.file)?;
        let mut pointers = said.list.iter().chain([&said.text]);
        let are_pointers = pointers.all(|pointer| pointer.starts_with('/'));
        require(are_pointers, "said", "`text` and `list` are JSON pointers, and start with /")?;
    }
    if let Some(cwd) = cwd {
        check_in("cwd", &cwd.file)?;
        if let Some(folder) = &cwd.folder {
            const NO_NAME: &str = "`folder` is one name, with {path}, {plain_path} or {path_hash}";
            require(!folder.contains('/') && folder.contains("path"), "cwd", NO_NAME)?;
        }
    }
    Ok(())
}
