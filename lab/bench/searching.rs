//! `okaeri search` against `rg -i`, over the same transcripts.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::process::Stdio;

use okaeri_lab::{Sandbox, json, programs};
use uuid::Uuid;

use crate::figure::{Figures, alternate, time};

const FILE_SIZE: usize = 5_000_000;
/// Said in the last message of one conversation in twenty, so that every byte has to be read.
const RARE: &str = "The Chargeback came before the 返金手続き was done.";

pub fn search(figures: &mut Figures) {
    let (large, small) = (with_transcripts(400), with_transcripts(20));
    for (what, word) in [("a word", "chargeback"), ("Japanese", "返金手続き")] {
        let found = large.okaeri(&["search", "--json", word]).success();
        assert_eq!(found.json()["total"], 20);
        let search = || time(large.command("okaeri").args(["search", word]));
        let (rg, files) = (programs::tool("rg"), large.path(".claude/projects"));
        let times =
            alternate(7, search, || time(large.command(&rg).args(["-i", word]).arg(&files)));
        figures.times(&format!("`search` in 2 GB, {what}, against `rg -i`"), times, 2.0);
    }
    let peaks = (peak_megabytes(&large), peak_megabytes(&small));
    figures.ratio("`search`, peak memory, 2 GB against 100 MB", peaks, "MB", 1.5);
}

/// The highest resident size that is seen while a search runs.
fn peak_megabytes(sandbox: &Sandbox) -> f64 {
    let mut search = sandbox.command("okaeri");
    let mut search = search.args(["search", "chargeback"]).stdout(Stdio::null()).spawn().unwrap();
    let mut kilobytes = 0.0;
    while search.try_wait().unwrap().is_none() {
        let status =
            fs::read_to_string(format!("/proc/{}/status", search.id())).unwrap_or_default();
        if let Some(peak) = status.lines().find_map(|line| line.strip_prefix("VmHWM:")) {
            kilobytes = peak.trim().trim_end_matches(" kB").parse().unwrap();
        }
    }
    kilobytes * 1024.0 / 1e6
}

/// Transcripts in Claude Code's format. As in real ones, most of the bytes are tools' output.
fn with_transcripts(count: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    let code = "    let change = charge.amount - paid; // 差額を返す (rounded back)\n".repeat(60);
    let prose = "I changed how the charges are rounded, and 金額の手続きも直しました。".repeat(8);
    for number in 0..count {
        let (id, cwd) = (Uuid::new_v4().to_string(), sandbox.project("shop"));
        let line = |role: &str, content| {
            let message = json!({"role": role, "content": content});
            let at = "2026-01-01T00:00:00.000Z";
            json!({"type": role, "message": message, "cwd": cwd, "sessionId": id, "timestamp": at})
        };
        let turn = format!(
            "{}\n{}\n{}\n",
            line("user", json!("Please look at the rounding again.")),
            line("user", json!([{"type": "tool_result", "content": code}])),
            line("assistant", json!([{"type": "text", "text": prose}])),
        );
        let path = sandbox.write(format!(".claude/projects/p{}/{id}.jsonl", number % 10), "");
        let mut file = BufWriter::new(File::create(path).unwrap());
        for _ in 0..FILE_SIZE.div_ceil(turn.len()) {
            file.write_all(turn.as_bytes()).unwrap();
        }
        if number % 20 == 0 {
            writeln!(file, "{}", line("user", json!(RARE))).unwrap();
        }
        file.into_inner().unwrap().sync_all().unwrap();
    }
    sandbox
}
