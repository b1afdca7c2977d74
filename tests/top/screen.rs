//! A terminal with a shell in it, as a person would have, and the dashboard on it.

use okaeri_lab::{Pane, Sandbox, wait_until};

pub struct Top<'a> {
    pub pane: Pane<'a>,
}

impl<'a> Top<'a> {
    /// Runs a shell line on a terminal that is in no tmux, as far as the line can tell. Afterwards
    /// the terminal shows its exit status and whether the terminal's modes are as they were.
    pub fn run(sandbox: &'a Sandbox, line: &str, width: u16, height: u16) -> Self {
        let script = format!(
            r#"unset TMUX TMUX_PANE; modes=$(stty -g); {line}; status=$?
            [ "$modes" = "$(stty -g)" ] && echo "exit $status, modes kept"; exec cat"#
        );
        let terminal = sandbox.tmux_named("terminal");
        let (width, height) = (width.to_string(), height.to_string());
        // tmux 3.2a does not give a detached session the size that it is asked for.
        let script = format!("tmux resize-window -t $TMUX_PANE -x {width} -y {height}; {script}");
        let how = ["new-session", "-x", &width, "-y", &height];
        Self { pane: terminal.new_pane(&how, sandbox.home(), &["sh", "-c", &script]) }
    }

    pub fn open(sandbox: &'a Sandbox) -> Self {
        let top = Self::run(sandbox, "okaeri top", 100, 24);
        top.pane.wait_for_text("q quit");
        top
    }

    /// Presses keys, by their names in tmux.
    pub fn press(&self, keys: &str) {
        keys.split(' ').for_each(|key| self.pane.press(key));
    }

    /// The lines above the preview, without their padding.
    pub fn list(&self) -> Vec<String> {
        let screen = self.pane.screen();
        let lines = screen.lines().take_while(|line| !line.starts_with('─'));
        lines.map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
    }

    /// Waits until the list has these lines, or lines that begin so.
    #[track_caller]
    pub fn wait_for_list(&self, expected: &[&str]) {
        wait_until(&format!("the list {expected:?}"), || {
            let list = self.list();
            list.len() == expected.len()
                && list.iter().zip(expected).all(|(line, start)| line.starts_with(start))
        });
    }

    #[track_caller]
    pub fn wait_for_selection(&self, start: &str) {
        wait_until(&format!("{start:?} to be selected"), || {
            self.list().iter().any(|line| line.starts_with(&format!("> {start}")))
        });
    }

    /// Waits for the exit status, and checks that the terminal has been given back.
    #[track_caller]
    pub fn wait_for_exit(&self, status: i32) {
        self.pane.wait_for_text(&format!("exit {status}, modes kept"));
        assert_eq!(self.pane.format("#{alternate_on} #{cursor_flag}"), "0 1");
    }
}
