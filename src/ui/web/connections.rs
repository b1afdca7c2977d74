//! The open connections. When there are too many, a stranger's makes room for the next.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::task::AbortHandle;

use super::limits::MAX_CONNECTIONS;

/// Set once a connection has carried a paired device's token.
#[derive(Clone, Default)]
pub struct Paired(Arc<AtomicBool>);

impl Paired {
    pub fn set(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Oldest first.
#[derive(Default)]
pub struct Connections(Vec<(AbortHandle, Paired)>);

impl Connections {
    pub fn add(&mut self, task: AbortHandle, paired: Paired) {
        self.0.retain(|(task, _)| !task.is_finished());
        if self.0.len() >= MAX_CONNECTIONS {
            let stranger = self.0.iter().position(|(_, paired)| !paired.0.load(Ordering::Relaxed));
            self.0.remove(stranger.unwrap_or_default()).0.abort();
        }
        self.0.push((task, paired));
    }
}
