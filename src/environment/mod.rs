//! What is recorded of a session's variables, and how it gets them back.

mod classes;
mod inherited;
mod kept;
mod new_session;
mod path;
mod rebuild;
mod record;
mod shells;
mod trace;

pub use classes::{Classes, has_secret_name};
pub use inherited::{PANE_VARIABLES, current};
pub use kept::{needs_keeping, update_kept_values};
pub use new_session::for_new_session;
pub use path::came_from_shell;
pub use rebuild::{Rebuilt, ask_directories, rebuild};
pub use record::{for_import, record, recordable, settings};
pub use shells::Shells;
pub use trace::trace;
