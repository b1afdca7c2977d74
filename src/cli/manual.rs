use anyhow::Result;
use clap::CommandFactory;
use clap_mangen::Man;

use super::exit_code::ExitCode;

/// One page, with a section for each command.
pub fn run<Cli: CommandFactory>() -> Result<ExitCode> {
    let mut cli = Cli::command().disable_help_subcommand(true);
    cli.build();
    let mut page = Vec::new();
    let man = Man::new(cli.clone());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_options_section(&mut page)?;
    let mut text = String::from_utf8(page)?;
    for command in cli.get_subcommands().filter(|command| !command.is_hide_set()) {
        let (man, mut section) = (Man::new(command.clone()), Vec::new());
        man.render_synopsis_section(&mut section)?;
        man.render_description_section(&mut section)?;
        man.render_options_section(&mut section)?;
        let heading = format!(".SH \"OKAERI {}\"", command.get_name().to_uppercase());
        text += &String::from_utf8(section)?
            .replace(".SH SYNOPSIS", &heading)
            .replace(".SH DESCRIPTION", ".PP")
            .replace(".SH OPTIONS", ".PP");
    }
    say!("{text}.SH NOTES\n{}", cli.get_after_help().unwrap_or_default());
    Ok(ExitCode::Success)
}
