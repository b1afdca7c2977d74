//! Clears the notices of sessions.

use anyhow::Result;

use crate::context::Context;
use crate::model::{EventKind, SessionId};
use crate::sync::claims::{self, IfUnsaved};

/// Returns how many notices were open. One whose cause lasts is not raised again until that changes.
pub fn dismiss(context: &Context, ids: &[SessionId]) -> Result<usize> {
    let mut dismissed = 0;
    claims::claim(context, IfUnsaved::Fail, |records, scan, events| {
        let now = scan.observation.clock.now;
        dismissed = 0;
        for session in records.sessions.iter_mut().filter(|session| ids.contains(&session.id)) {
            let open: Vec<_> = session.open_notices().map(|notice| &*notice.what).collect();
            if !open.is_empty() {
                dismissed += open.len();
                events.push(session.event(EventKind::Dismissed, open.join("; "), now));
            }
            session.notices.retain(|notice| !notice.is_past);
            session.notices.iter_mut().for_each(|notice| notice.dismissed = true);
        }
        Ok(ids.to_vec())
    })?;
    Ok(dismissed)
}
