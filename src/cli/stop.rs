use anyhow::Result;

use super::ending;
use super::exit_code::ExitCode;
use super::names::Names;
use crate::context::Context;
use crate::format::printable;
use crate::model::{Want, When};
use crate::ops::requests;

pub fn run(names: Names, context: &Context) -> Result<ExitCode> {
    names.with_sessions(context, |mut sessions| {
        for closed in sessions.extract_if(.., |session| session.is_closed()) {
            say!("{} is closed already", printable(&closed.label()));
        }
        let wish = requests::wish(Want::Closed, When::Now, "it was stopped");
        ending::carry_out(context, &sessions, &wish)
    })
}
