//! okaeri with the real Claude Code, talking to the mock API. The mock lists the prompts that it
//! was sent, which is the proof that a conversation came back.

/// Runs each named function as two tests, one for each release.
macro_rules! on_both_releases {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use okaeri_lab::{Sandbox, programs};

            #[test]
            fn newest() {
                super::$test(&Sandbox::with_claude(programs::NEWEST_CLAUDE));
            }

            #[test]
            fn older() {
                super::$test(&Sandbox::with_claude(programs::OLDER_CLAUDE));
            }
        }
    )*};
}

mod endings;
mod forks;
mod modes;
mod reboot;
mod replay;
mod side_files;
mod states;
mod sweep;
mod workers;
