//! The service manager that starts the watcher at boot.

mod commands;
mod launchd;
mod manager;
mod systemd;
mod systemd_unit;

pub use manager::{Definition, Manager, Steps};

/// This system's service manager.
pub fn manager() -> &'static dyn Manager {
    if cfg!(target_os = "macos") { &launchd::Launchd } else { &systemd::Systemd }
}
