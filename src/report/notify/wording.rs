//! What notifications say. None has anything that was on a pane.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::agents;
use crate::model::{LaunchResult, Record};
use crate::report::printable;
use crate::store::outbox::Message;

fn message(lines: impl IntoIterator<Item = String>, needs_attention: bool) -> Message {
    let lines: Vec<_> = lines.into_iter().map(|line| printable(&line)).collect();
    Message { at: Timestamp::now(), text: lines.join("\n"), needs_attention }
}

fn names<'a>(records: impl IntoIterator<Item = &'a Record>) -> String {
    let names: Vec<_> = records.into_iter().map(|record| record.name.as_str()).collect();
    names.join(", ")
}

pub fn test() -> Message {
    message(["This is a test. The report after a reboot will come this way.".into()], false)
}

pub fn boot(verdicts: &[LaunchResult]) -> Message {
    let failures: Vec<_> = verdicts.iter().filter(|verdict| verdict.outcome.is_failure()).collect();
    let (total, back) = (verdicts.len(), verdicts.len() - failures.len());
    let mut lines = vec![match total {
        1 => format!("{back} of 1 session is back."),
        _ => format!("{back} of {total} sessions are back."),
    }];
    let cut_off = verdicts.iter().filter(|verdict| verdict.cut_off_mid_turn);
    let cut_off = names(cut_off.map(|verdict| &verdict.record));
    lines.extend((!cut_off.is_empty()).then(|| format!("Cut off mid-turn: {cut_off}")));
    lines.extend(failures.iter().map(|verdict| {
        let reason = verdict.reason.as_deref().unwrap_or("`okaeri status` says why");
        format!("{} ({}): {reason}", verdict.record.name, verdict.outcome.word())
    }));
    message(lines, !failures.is_empty())
}

pub fn crash_loop(records: &[&Record]) -> Message {
    let each = records.iter().map(|record| {
        let reason = record.reason.as_deref().unwrap_or_default();
        format!("{} is down after a crash loop: {reason}.", record.name)
    });
    let advice = "`okaeri log NAME` shows what happened, and `okaeri restore NAME` tries again.";
    message(each.chain([advice.into()]), true)
}

pub fn lost_together(records: &[&Record]) -> Message {
    let what = match records {
        [only] => {
            format!("{} was lost: {}.", only.name, only.reason.as_deref().unwrap_or_default())
        }
        _ => format!(
            "{} sessions were lost together: {}.",
            records.len(),
            names(records.iter().copied())
        ),
    };
    message([what, "Nothing was restarted; `okaeri restore` does that.".into()], true)
}

pub fn logged_out(records: &[&Record]) -> Message {
    let agents = records.iter().filter_map(|record| agents::named(&record.agent).ok());
    let each: BTreeSet<_> = agents
        .map(|agent| agent.profile())
        .map(|agent| {
            format!("The login of {} has expired. To log in: {}", agent.name, agent.login_remedy)
        })
        .collect();
    message(each.into_iter().chain(["Every conversation is kept.".into()]), true)
}
