//! What commands print: tables for people and JSON for scripts.

use std::io::{self, IsTerminal, Write};

use serde::Serialize;

const WIDEST_CELL: usize = 60;

/// A failure that scripts can tell from others.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Exit {
    pub code: u8,
    pub message: &'static str,
}

/// Like `println!`, but a reader that has left is an error, not a panic.
macro_rules! say {
    ($($format:tt)*) => {
        std::io::Write::write_all(&mut std::io::stdout(), (format!($($format)*) + "\n").as_bytes())
    };
}
pub(super) use say;

pub fn json(value: &impl Serialize) -> anyhow::Result<()> {
    Ok(say!("{}", serde_json::to_string(value)?)?)
}

/// The first row is the header.
pub fn table(rows: &[Vec<String>]) -> io::Result<()> {
    let rows: Vec<Vec<_>> =
        rows.iter().map(|row| row.iter().map(|text| shortened(text)).collect()).collect();
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let width = |column| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|text: &String| text.chars().count())
            .max()
    };
    let widths: Vec<_> = (0..columns).map(|column| width(column).unwrap_or(0)).collect();
    let mut out = io::BufWriter::new(io::stdout().lock());
    for row in &rows {
        let cells: Vec<_> =
            row.iter().zip(&widths).map(|(text, &width)| format!("{text:width$}")).collect();
        writeln!(out, "{}", cells.join("  ").trim_end())?;
    }
    out.flush()
}

/// Asks on the terminal. Without one it fails, so that a script neither hangs nor goes ahead.
pub async fn confirm(question: &str) -> anyhow::Result<bool> {
    anyhow::ensure!(io::stdin().is_terminal(), "Nothing was changed. Pass --yes to go ahead.");
    eprint!("{question} [y/N] ");
    let answer = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await?;
    Ok(matches!(answer.transpose()?.unwrap_or_default().trim(), "y" | "Y" | "yes"))
}

/// A cell's text must not steer the terminal.
pub fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { ' ' } else { c }).collect()
}

/// Text without its quotes, and nothing for null.
pub fn plain(value: &serde_json::Value) -> String {
    match value {
        serde_json::Value::Null => String::new(),
        serde_json::Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn shortened(text: &str) -> String {
    match text.char_indices().nth(WIDEST_CELL) {
        Some((end, _)) => printable(&text[..end]) + "…",
        None => printable(text),
    }
}

pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
