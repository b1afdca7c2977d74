//! The agents that okaeri knows from a description: the nine real ones against a mock API, and one
//! that is made up.

mod listing;
mod made_up;
mod real_elsewhere;
mod round_trip;
mod rows;
mod screen_tie;

use okaeri_lab::described_agents::{AIDER, CLINE, GROK, KILO, KIMI, OMP, PI, QWEN, VIBE};
use round_trip::RoundTrip;

/// A module for each agent, by which `scripts/test-newest-agents` picks its tests.
macro_rules! round_trips {
    ($($name:ident $((quit by $quit:literal))?: $trip:expr,)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn two_panes_outlive_a_power_cut() {
                $trip.two_panes_outlive_a_power_cut();
            }

            #[test]
            fn is_started_checked_revived_parked_and_moved() {
                $trip.is_started_checked_revived_parked_and_moved();
            }

            $(#[test]
            fn is_held_after_sigterm_and_closed_after_a_quit() {
                $trip.is_held_after_sigterm_and_closed_after($quit);
            })?
        }
    )*};
}

round_trips! {
    real_aider: RoundTrip { new: None, ..RoundTrip::of(&AIDER, &["--no-auto-commits"]) },
    real_cline (quit by "/quit"): RoundTrip {
        new: Some("/clear"),
        narrowed: Some("all disabled"),
        ..RoundTrip::of(&CLINE, &["--retries", "2"])
    },
    real_grok (quit by "/quit"): RoundTrip::of(&GROK, &["--deny", "Bash(git push)"]),
    real_kilo: RoundTrip::of(&KILO, &["--model", "mock/mock"]),
    real_kimi: RoundTrip { hides_flags: true, ..RoundTrip::of(&KIMI, &["--model", "mock"]) },
    real_omp: RoundTrip::of(&OMP, &["--approval-mode=always-ask"]),
    real_pi (quit by "/quit"): RoundTrip { hides_flags: true, ..RoundTrip::of(&PI, &["--tools", "read"]) },
    real_qwen: RoundTrip {
        new: Some("/clear"),
        narrowed: Some("Ask permissions"),
        ..RoundTrip::of(&QWEN, &["--exclude-tools", "edit"])
    },
    real_vibe (quit by "/exit"): RoundTrip { new: Some("/clear"), ..RoundTrip::of(&VIBE, &["--disabled-tools", "bash"]) },
}
