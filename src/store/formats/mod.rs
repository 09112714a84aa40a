//! Every kind of local file that can be read, by its extension in any letter case.

use std::path::Path;

use super::{Contents, Result, Snapshot, StoreError, csv, xlsx};

type Reader = fn(&Path) -> Result<Snapshot>;

const FORMATS: [(&[&str], Reader); 2] =
    [(&["xlsx", "xlsm"], xlsx::snapshot), (&["csv", "tsv"], delimited)];

pub fn read(path: &Path) -> Result<Snapshot> {
    let reader = reader(path).ok_or_else(|| {
        let known: Vec<_> = FORMATS.iter().flat_map(|format| format.0).copied().collect();
        let (extension, known) = (path.extension().unwrap_or_default().display(), known.join(", "));
        StoreError::Failed(format!(
            "There is no format for '.{extension}'. These can be read: {known}."
        ))
    })?;
    let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Snapshot { name, ..reader(path)? })
}

pub fn is_known(path: &Path) -> bool {
    reader(path).is_some()
}

/// Whether the content can change only if this very file does.
pub fn is_self_contained(path: &Path) -> bool {
    is_known(path)
}

fn reader(path: &Path) -> Option<Reader> {
    let extension = path.extension()?.to_str()?.to_ascii_lowercase();
    FORMATS.iter().find(|format| format.0.contains(&&*extension)).map(|format| format.1)
}

fn delimited(path: &Path) -> Result<Snapshot> {
    let (grid, dialect) = csv::read_file(path)?;
    let (encoding, separator) = (dialect.charset.encoding.name(), char::from(dialect.separator));
    let is_plain = encoding == "UTF-8" && matches!(separator, ',' | '\t');
    let remark = (!is_plain).then(|| format!("read as {encoding}, separated by {separator:?}"));
    let tab = Contents { separator: Some(dialect.separator), ..Contents::new("", grid) };
    Ok(Snapshot { tabs: vec![tab], remarks: remark.into_iter().collect(), ..Snapshot::default() })
}
