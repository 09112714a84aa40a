//! Every kind of local file that can be read, by its extension in any letter case.

mod arrow;
mod cells;
mod json;
pub mod mtsv;
mod parquet;
mod sqlite;
mod workbook;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{anyhow, ensure};

use super::csv::{self, Charset, MAX_FILE_BYTES};
use super::local::LocalFile;
use super::{Contents, Result, Snapshot, StoreError, xlsx};

type Reader = fn(&Path) -> anyhow::Result<Snapshot>;

const FORMATS: [(&[&str], Reader); 8] = [
    (&["xlsx", "xlsm"], |path| Ok(xlsx::snapshot(path)?)),
    (&["xlsb", "xls", "ods"], workbook::read),
    (&["csv", "tsv"], delimited),
    (&["mtsv"], |path| mtsv::parse(&text(path)?)),
    (&["json", "jsonl", "ndjson"], |path| json::parse(&text(path)?)),
    (&["sqlite", "sqlite3", "db"], sqlite::read),
    (&["parquet"], parquet::read),
    (&["arrow", "arrows", "feather"], arrow::read),
];

pub fn read(path: &Path) -> Result<Snapshot> {
    let reader = reader(path).ok_or_else(|| {
        let known: Vec<_> = FORMATS.iter().flat_map(|format| format.0).copied().collect();
        let (extension, known) = (path.extension().unwrap_or_default().display(), known.join(", "));
        StoreError::Failed(format!(
            "There is no format for '.{extension}'. These can be read: {known}."
        ))
    })?;
    // Some of the libraries panic on a damaged file, which must not sink the rest of its folder.
    let read = std::panic::catch_unwind(|| reader(path));
    let snapshot = read.unwrap_or_else(|_| Err(anyhow!("it is damaged"))).map_err(|error| {
        error.downcast().unwrap_or_else(|cause: anyhow::Error| {
            StoreError::Failed(format!("Cannot read {}: {cause}.", path.display()))
        })
    })?;
    let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Snapshot { name, ..snapshot })
}

pub fn is_known(path: &Path) -> bool {
    reader(path).is_some()
}

/// Whether all the content is in this very file, so that an unchanged file proves it unchanged.
pub fn is_self_contained(path: &Path) -> bool {
    !sqlite::has_journal(path)
}

fn reader(path: &Path) -> Option<Reader> {
    let extension = path.extension()?.to_str()?.to_ascii_lowercase();
    FORMATS.iter().find(|format| format.0.contains(&&*extension)).map(|format| format.1)
}

fn delimited(path: &Path) -> anyhow::Result<Snapshot> {
    let (grid, dialect) = csv::read_file(path)?;
    let (encoding, separator) = (dialect.charset.encoding.name(), char::from(dialect.separator));
    let is_plain = encoding == "UTF-8" && matches!(separator, ',' | '\t');
    let remark = (!is_plain).then(|| format!("read as {encoding}, separated by {separator:?}"));
    let tab = Contents { separator: Some(dialect.separator), ..Contents::new("", grid) };
    Ok(Snapshot { tabs: vec![tab], remarks: remark.into_iter().collect(), ..Snapshot::default() })
}

fn open(path: &Path) -> anyhow::Result<File> {
    let (file, _) = LocalFile::new(path).open()?;
    let limit = MAX_FILE_BYTES >> 20;
    ensure!(
        file.metadata()?.len() <= MAX_FILE_BYTES,
        "it is over the limit of {limit} MB. Split it into smaller files"
    );
    Ok(file)
}

fn text(path: &Path) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    open(path)?.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    Ok(Charset::decode(&bytes).1.into_owned())
}
