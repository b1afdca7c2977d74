//! Writes the pictures of the READMEs and the docs into a directory. `scripts/picture` runs it.

mod dashboards;
mod restore;

use std::fs;
use std::path::PathBuf;

use okaeri_lab::showcase;

fn main() {
    let directory = PathBuf::from(std::env::args_os().nth(1).expect("a directory is given"));
    let write = |name: &str, content: &[u8]| fs::write(directory.join(name), content).unwrap();
    let svg = |screen: String| {
        let terminal = anstyle_svg::Term::new().palette(anstyle_svg::WIN10_CONSOLE);
        // Its faint text is much darker than a terminal's.
        terminal.render_svg(screen.trim_end()).replace("opacity: 0.4", "opacity: 0.65")
    };
    write("restore.svg", svg(restore::screen()).as_bytes());

    let sandbox = showcase::sandbox();
    write("top.svg", svg(dashboards::top(&sandbox)).as_bytes());
    let [light, dark] = dashboards::web(&sandbox);
    write("web.png", &light);
    write("web-dark.png", &dark);
}
