//! What is recorded of a session's variables, and how it gets them back.

mod classes;
mod inherited;
mod kept;
mod lacks;
mod new_session;
mod path;
mod rebuild;
mod record;
mod shells;
mod trace;

pub use classes::Classes;
pub use inherited::{PANE_VARIABLES, belongs_to_login, current, of_session, set};
pub use kept::{needs_keeping, update_kept_values};
pub use lacks::origins;
pub use new_session::for_new_session;
pub use path::{came_from_shell, has_own_entries};
pub use rebuild::{Rebuilt, ask_directories, rebuild};
pub use record::{for_import, importable, record, refresh, settings, storage_and_path};
pub use shells::Shells;
pub use trace::trace;
