use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use qrcode::render::unicode::Dense1x2;
use qrcode::{EcLevel, QrCode};
use serde_json::json;

use super::exit_code::ExitCode;
use super::output::FAINT;
use super::table::{self, Cell};
use crate::config::{self, Listen};
use crate::context::Context;
use crate::format::{local_time, printable};
use crate::ops::check;
use crate::store::web_address;
use crate::ui::web::devices::{Device, Devices};
use crate::ui::web::server;

const LONGEST_CODE_LIFETIME: Duration = Duration::from_secs(3600);
const LONGEST_NAME: usize = 64;

#[derive(clap::Args, Default)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    /// The address and port to listen on [default: `web.listen` in the config, or 127.0.0.1:7420]
    #[arg(long, value_name = "ADDR", value_parser = |text: &str| Listen::try_from(text.to_owned()))]
    listen: Option<Listen>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print a QR code and a link that pair one device
    Pair {
        /// What to call the device [default: its kind, such as iPhone]
        #[arg(long)]
        name: Option<String>,
        /// How long the code is valid, up to an hour
        #[arg(long, value_name = "TIME", default_value = "10m", value_parser = parse_lifetime)]
        expires: Duration,
    },
    /// List the paired devices
    Devices {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Take a device's access away, at once
    Revoke {
        /// Its id or name
        #[arg(required_unless_present = "all")]
        device: Option<String>,
        /// Every device, and every code that has not been used
        #[arg(long, conflicts_with = "device")]
        all: bool,
    },
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let devices = Devices::new(&context.store);
    let web = &context.config.web;
    match args.command {
        None => {
            let listen = args.listen.or(web.listen).unwrap_or_default();
            server::serve(&context.store, listen.0, web.url())?;
        }
        Some(Command::Pair { name, expires }) => pair(context, name, expires)?,
        Some(Command::Devices { json }) => print_devices(&devices.list()?, json),
        Some(Command::Revoke { device, .. }) => {
            let revoked = match device {
                Some(device) => vec![devices.revoke(&device)?],
                None => devices.revoke_all()?,
            };
            if revoked.is_empty() {
                say!("no device was paired");
            }
            for device in revoked {
                say!("revoked {} ({})", printable(&device.name), device.id);
            }
        }
    }
    Ok(ExitCode::Success)
}

fn parse_lifetime(text: &str) -> Result<Duration> {
    let lifetime = config::parse_duration(text).context("give a length of time, like 10m")?;
    ensure!(
        !lifetime.is_zero(),
        "such a code would never be valid; give a length of time, like 10m"
    );
    ensure!(lifetime <= LONGEST_CODE_LIFETIME, "a code can be valid for 1h at most");
    Ok(lifetime)
}

fn pair(context: &Context, name: Option<String>, expires: Duration) -> Result<()> {
    ensure!(
        name.as_ref().is_none_or(|name| (1..=LONGEST_NAME).contains(&name.chars().count())),
        "--name needs 1 to {LONGEST_NAME} characters"
    );
    let web = &context.config.web;
    let mut mistakes = context.config.problems.iter().map(ToString::to_string);
    if let Some(mistake) = mistakes.find(|mistake| mistake.contains("web.")) {
        bail!("the link would not work: {mistake}");
    }
    if let Some(problem) = check::page_problem(context) {
        bail!("{}; {}", problem.what, problem.fix);
    }
    let running = web_address::of_running_server(&context.store);
    let listen = running.unwrap_or(web.listen.unwrap_or_default().0);
    let page = match web.url() {
        Some(url) => url.trim_end_matches('/').to_owned(),
        None if listen.ip().is_unspecified() => format!("http://localhost:{}", listen.port()),
        None => format!("http://{listen}"),
    };
    let code = Devices::new(&context.store).new_code(name, expires)?;
    // A browser sends no fragment, so the code reaches no proxy's log.
    let link = format!("{page}/#pair={code}");
    print_qr_code(&link)?;
    say!("\n{}\n", printable(&link));
    say!("Scan the QR code or open the link, or type {code} into the page.");
    say!("It pairs one device, within {:#}.", jiff::SignedDuration::try_from(expires)?);

    if running.is_none() {
        log::warn!(
            "the page is not being served; run `okaeri web`, or set `web.listen` in the config"
        );
    }
    if web.url().is_none() && (listen.ip().is_loopback() || listen.ip().is_unspecified()) {
        log::info!(
            "that link works here or through an ssh tunnel; for a phone, set `web.url` in the \
             config to the address that it reaches"
        );
    }
    Ok(())
}

/// The blocks are the light modules, so that it also scans on a dark terminal with no colour.
fn print_qr_code(link: &str) -> Result<()> {
    use anstyle::Ansi256Color;
    let white_on_black = Ansi256Color(231).on(Ansi256Color(16));
    let code = QrCode::with_error_correction_level(link, EcLevel::L)
        .map_err(|error| anyhow!("cannot make a QR code: {error}; shorten `web.url`"))?;
    let picture = code.render().dark_color(Dense1x2::Light).light_color(Dense1x2::Dark).build();
    for line in picture.lines() {
        say!("{white_on_black}{line}{white_on_black:#}");
    }
    Ok(())
}

fn print_devices(devices: &[Device], json: bool) {
    if json {
        let describe = |Device { id, name, paired, last_seen, .. }: &Device| json!({"id": id, "name": name, "paired": paired, "last_seen": last_seen});
        say!("{:#}", json!({"devices": devices.iter().map(describe).collect::<Vec<_>>()}));
    } else if devices.is_empty() {
        say!("no device is paired; `okaeri web pair` pairs one");
    } else {
        let header = ["ID", "NAME", "PAIRED", "LAST SEEN"];
        let mut rows = vec![header.map(|name| Cell::new(name, FAINT)).into()];
        for Device { id, name, paired, last_seen, .. } in devices {
            let texts = [id, name, &local_time(*paired), &local_time(*last_seen)];
            rows.push(texts.map(Cell::plain).into());
        }
        table::print(&rows);
    }
}
