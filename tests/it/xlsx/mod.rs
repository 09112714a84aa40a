//! The workbook store. Fixtures come from another writer or are spelt by hand, and results are
//! read back with another reader.

mod limits;
mod notes;
mod random;
mod reading;
mod rows;
mod writing;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::PathBuf;
use std::sync::Arc;

use calamine::{Data, Reader, Xlsx};
use sheet_filler::rules::{Content, Edit, NewRows, Plan};
use sheet_filler::store::local::Document;
use sheet_filler::store::xlsx::Workbook;
use sheet_filler::store::{Outcome, Result, Selection};
use sheet_filler::table::{Area, Cell, Page, Position, Tab, Value};
use tempfile::TempDir;

const SHEET: &str = "xl/worksheets/sheet1.xml";
const MAIN: &str = "http://schemas.openxmlformats.org/spreadsheetml/2006/main";
const LINKS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

type Parts = BTreeMap<String, String>;

struct Rig {
    store: Workbook,
    path: PathBuf,
    _folder: TempDir,
}

impl Rig {
    fn missing() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("book.xlsx");
        Self { store: Workbook::new(&path), path, _folder: folder }
    }

    fn built(build: impl FnOnce(&mut rust_xlsxwriter::Workbook)) -> Self {
        let (rig, mut book) = (Self::missing(), rust_xlsxwriter::Workbook::new());
        build(&mut book);
        book.save(&rig.path).unwrap();
        rig
    }

    /// One tab, `data`, that starts with these rows of text.
    fn with(rows: &[&[&str]], dress: impl FnOnce(&mut rust_xlsxwriter::Worksheet)) -> Self {
        Self::built(|book| dress(data_tab(book, rows)))
    }

    /// One tab, `data`, from what stands inside its `<worksheet>`.
    fn spelt(sheet: &str) -> Self {
        Self::packed(&bare_parts(sheet))
    }

    fn packed(parts: &Parts) -> Self {
        let rig = Self::missing();
        let mut zip = zip::ZipWriter::new(File::create(&rig.path).unwrap());
        for (name, content) in parts {
            zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
            zip.write_all(content.as_bytes()).unwrap();
        }
        zip.finish().unwrap();
        rig
    }

    fn tab(&mut self) -> Arc<Tab> {
        self.store.outline().unwrap().tabs.remove(0)
    }

    fn page(&mut self, area: &str) -> Page {
        let selection = Selection { tab: self.tab(), areas: vec![Area::parse(area).unwrap()] };
        self.store.read(&selection).unwrap()
    }

    fn cell(&mut self, address: &str) -> Cell {
        self.page(address).cell(at(address))
    }

    fn edit(&mut self, address: &str, value: Value) -> Edit {
        Edit::fill(&self.page(address), at(address), value, &[]).unwrap()
    }

    fn replacement(&mut self, address: &str, content: Content) -> Edit {
        Edit::replace(&self.page(address), at(address), content, &[]).unwrap()
    }

    fn apply(&mut self, edits: impl Into<Vec<Edit>>) -> Vec<Outcome> {
        self.store.apply(&Plan { edits: edits.into(), ..Plan::default() }).unwrap()
    }

    fn fill(&mut self, address: &str, value: Value) {
        let edit = self.edit(address, value);
        assert_eq!(self.apply([edit]), [Outcome::WRITTEN]);
    }

    /// Adds rows from the one with this number, as a person counts, each with a key in column A.
    fn add_rows(&mut self, number: u32, keys: &[&str]) -> Result<Vec<Outcome>> {
        let blank = Page { tab: self.tab(), ..Page::default() };
        let edit = |(row, key)| Edit::fill(&blank, Position::new(row, 0), text(key), &[]).unwrap();
        let edits = (number - 1..).zip(keys.iter().copied()).map(edit).collect();
        let new_rows = Some(NewRows { tab: self.tab(), at: number - 1, count: keys.len() as u32 });
        self.store.apply(&Plan { new_rows, edits, ..Plan::default() })
    }

    /// Checks on the way that each XML part is well formed.
    fn parts(&self) -> Parts {
        let mut zip = zip::ZipArchive::new(File::open(&self.path).unwrap()).unwrap();
        let read = |index| {
            let (mut entry, mut content) = (zip.by_index(index).unwrap(), String::new());
            entry.read_to_string(&mut content).unwrap();
            let mut reader = quick_xml::Reader::from_str(&content);
            while reader.read_event().unwrap() != quick_xml::events::Event::Eof {}
            (entry.name().unwrap().into_owned(), content)
        };
        let count = zip::ZipArchive::new(File::open(&self.path).unwrap()).unwrap().len();
        (0..count).map(read).collect()
    }

    fn changed_since(&self, before: &Parts) -> Vec<String> {
        let after = self.parts();
        let names: BTreeSet<_> = before.keys().chain(after.keys()).collect();
        names.into_iter().filter(|&name| before.get(name) != after.get(name)).cloned().collect()
    }

    #[track_caller]
    fn assert_has(&self, part: &str, pieces: &[&str]) {
        let xml = &self.parts()[part];
        pieces.iter().for_each(|piece| assert!(xml.contains(piece), "no {piece} in {xml}"));
    }

    /// What the store remembers is what a new one reads from the file.
    #[track_caller]
    fn assert_cache_is_true(&mut self, area: &str) {
        let remembered = self.page(area);
        let selection = Selection { tab: self.tab(), areas: vec![Area::parse(area).unwrap()] };
        let read = Workbook::new(&self.path).read(&selection).unwrap();
        for at in selection.areas[0].positions() {
            assert_eq!(remembered.cell(at), read.cell(at), "{at}");
        }
        assert_eq!(remembered.zones, read.zones);
    }

    fn other_reader(&self) -> Xlsx<std::io::BufReader<File>> {
        calamine::open_workbook(&self.path).unwrap()
    }

    fn seen(&self, tab: &str, address: &str) -> Data {
        let Position { row, column } = at(address);
        let values = self.other_reader().worksheet_range(tab).unwrap();
        values.get_value((row, column)).cloned().unwrap_or_default()
    }

    fn formula(&self, tab: &str, address: &str) -> String {
        let Position { row, column } = at(address);
        let formulas = self.other_reader().worksheet_formula(tab).unwrap();
        formulas.get_value((row, column)).cloned().unwrap_or_default()
    }

    fn bytes(&self) -> Vec<u8> {
        fs::read(&self.path).unwrap()
    }
}

fn data_tab<'a>(
    book: &'a mut rust_xlsxwriter::Workbook,
    rows: &[&[&str]],
) -> &'a mut rust_xlsxwriter::Worksheet {
    let sheet = book.add_worksheet().set_name("data").unwrap();
    sheet.write_row_matrix(0, 0, rows.iter().map(|row| row.iter().copied())).unwrap()
}

/// The least that makes a workbook: no styles and no shared strings.
fn bare_parts(sheet: &str) -> Parts {
    let types = r#"<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types"/>"#;
    let workbook = format!(
        r#"<workbook xmlns="{MAIN}" xmlns:r="{LINKS}"><sheets><sheet name="data" sheetId="7" r:id="rId1"/></sheets></workbook>"#
    );
    let parts = [
        ("[Content_Types].xml", types.to_owned()),
        ("_rels/.rels", links(&[("officeDocument", "xl/workbook.xml")])),
        ("xl/_rels/workbook.xml.rels", links(&[("worksheet", "worksheets/sheet1.xml")])),
        ("xl/workbook.xml", workbook),
        (SHEET, format!(r#"<worksheet xmlns="{MAIN}">{sheet}</worksheet>"#)),
    ];
    parts.into_iter().map(|(name, content)| (name.to_owned(), content)).collect()
}

/// With a pivot table at E3:F6 of `data`, whose source is A1:B3 there.
fn with_pivot(sheet: &str) -> Parts {
    let mut parts = bare_parts(sheet);
    let book = [("worksheet", "worksheets/sheet1.xml"), ("pivotCacheDefinition", "cache.xml")];
    let cache = r#"<pivotCacheDefinition><cacheSource><worksheetSource ref="A1:B3" sheet="data"/></cacheSource></pivotCacheDefinition>"#;
    let pivot = r#"<pivotTableDefinition><location ref="E3:F6"/></pivotTableDefinition>"#;
    parts.extend([
        ("xl/_rels/workbook.xml.rels".into(), links(&book)),
        ("xl/worksheets/_rels/sheet1.xml.rels".into(), links(&[("pivotTable", "../pivot.xml")])),
        ("xl/cache.xml".into(), cache.into()),
        ("xl/pivot.xml".into(), pivot.into()),
    ]);
    parts
}

fn links(targets: &[(&str, &str)]) -> String {
    let link = |(id, (kind, target)): (u32, &(&str, &str))| {
        format!(r#"<Relationship Id="rId{id}" Type="{LINKS}/{kind}" Target="{target}"/>"#)
    };
    let links: String = (1..).zip(targets).map(link).collect();
    format!(
        r#"<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{links}</Relationships>"#
    )
}

fn at(address: &str) -> Position {
    Position::parse(address).unwrap()
}

fn text(text: &str) -> Value {
    Value::Text(text.to_owned())
}

fn date(iso: &str) -> Value {
    iso.parse().map_or_else(|_| Value::DateTime(iso.parse().unwrap()), Value::Date)
}
