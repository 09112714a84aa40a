//! Reads chosen sheets, records and fields, with the arguments and the report of text-spreadsheet.
//!
//! A sheet's records are those of the table found on it. Values come as they are written.

mod filter;
mod range;
mod report;
mod selection;
#[cfg(test)]
mod tests;

use schemars::JsonSchema;
use serde::Deserialize;
use validator::Validate;

use super::advice::choices;
use super::{Book, Sheet, Shelf, Table};
use crate::error::{Error, Result};
use crate::store::formats::mtsv;
use crate::table::{Area, fold};
use filter::Filter;
use report::Report;
use selection::{Selection, spell};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Validate, clap::Args)]
pub struct Read {
    /// File, folder or link. Default: the current spreadsheet.
    #[arg(value_name = "FILE")]
    pub pathname: Option<String>,
    /// Tabs, by name or position: 1;3-*;Costs
    #[arg(long = "tab", id = "tab")]
    pub sheet: Option<String>,
    /// Positions from 1, counted after the filter: 1-100;*
    #[arg(long)]
    pub records: Option<String>,
    /// Columns, by name or position.
    #[arg(long)]
    pub fields: Option<String>,
    /// RFC 9535 condition on a record: @.Region == 'North' && @[3] > 5 (index from 0).
    #[arg(long)]
    pub filter: Option<String>,
    /// Instead of records, raw cells with titles and totals: Costs!A1:D20
    #[arg(long)]
    pub range: Option<String>,
    /// Show a range's formulas.
    #[arg(long)]
    #[serde(default)]
    pub formulas: bool,
}

/// A tab that was chosen, or one of several tables on it. Files and tabs are counted from 1.
struct Part<'a> {
    file: usize,
    tab: usize,
    sheet: &'a Sheet,
    only: Option<u64>,
}

impl Read {
    /// The report and the data, in about `size` bytes at most.
    pub fn run(&self, shelf: &Shelf, size: usize) -> Result<Vec<mtsv::Sheet>> {
        let mut report = Report::new(size);
        for (file, book) in books(shelf) {
            book.remarks.iter().for_each(|remark| report.leave(file, remark.clone()));
        }
        if self.range.is_some() || self.formulas {
            self.read_range(shelf, &mut report)?;
        } else {
            self.read_records(shelf, &mut report)?;
        }
        Ok(report.finish(shelf))
    }

    fn read_range(&self, shelf: &Shelf, report: &mut Report) -> Result<()> {
        if self.records.is_some() || self.fields.is_some() || self.filter.is_some() {
            return Err(Error::invalid(
                "range and formulas read raw cells. Leave out records, fields and filter.",
            ));
        }
        let (tab, area) = self.range.as_deref().map_or(Ok((None, Area::ALL)), range::parse)?;
        let parts = match tab {
            Some(tab) => parts(shelf, &Selection::name(&tab))?,
            None => parts(shelf, &Selection::parse(self.sheet.as_deref().unwrap_or("1"))?)?,
        };
        each(&parts, report, |part, report| {
            range::read(report, part, &area, self.formulas);
            Ok(())
        })
    }

    fn read_records(&self, shelf: &Shelf, report: &mut Report) -> Result<()> {
        let select =
            |text: &Option<String>| text.as_deref().map_or(Ok(Selection::all()), Selection::parse);
        let (sheets, records, fields) =
            (select(&self.sheet)?, select(&self.records)?, select(&self.fields)?);
        records.check(|_| false, |_| String::new())?;
        let filter = self.filter.as_deref().map(Filter::parse).transpose()?;
        let parts = parts(shelf, &sheets)?;

        let tables = || parts.iter().flat_map(Part::tables);
        let is_field = |name: &str| tables().any(|table| table.find(name).is_some());
        let advice = |name: &str| choices(name, "fields", tables().flat_map(Table::names));
        fields.check(is_field, advice)?;
        if let Some(name) = filter.iter().flat_map(Filter::names).find(|name| !is_field(name)) {
            let (shown, advice) = (crate::rules::quoted(&name), advice(&name));
            return Err(Error::invalid(format!(
                "not a filter: there is no field {shown}.{advice}"
            )));
        }
        let is_map = self.sheet.is_none() && self.records.is_none() && self.fields.is_none();
        if is_map {
            report.data.push(report::sheet(
                "fields",
                &["file", "sheet", "field", "field name"],
                Vec::new(),
            ));
        }
        let choice = Choice { filter, records, fields, is_map };
        each(&parts, report, |part, report| {
            if part.sheet.tables().is_empty() {
                let name = part.sheet.contents.title.clone();
                report.choose(part.listing(&name, 0, 0, String::new()));
                report
                    .data
                    .extend((!is_map).then(|| mtsv::Sheet { name, ..mtsv::Sheet::default() }));
            }
            for table in part.tables() {
                if report.is_full() {
                    let next = crate::rules::quoted(&part.name(table));
                    report.cut(
                        part.file,
                        format!(
                            "the tables of sheet {} from {next} on; ask for them by name",
                            part.tab
                        ),
                    );
                    break;
                }
                choice.read(report, part, table)?;
            }
            Ok(())
        })
    }
}

struct Choice {
    filter: Option<Filter>,
    records: Selection,
    fields: Selection,
    /// Lists the fields, and gives no values.
    is_map: bool,
}

impl Choice {
    fn read(&self, report: &mut Report, part: &Part, table: &Table) -> Result<()> {
        let (file, tab, name) = (part.file, part.tab, part.name(table));
        let mut notices = table.notices();
        let matches =
            self.filter.as_ref().map(|filter| filter.run(table, &mut notices)).transpose()?;
        let area = table.area();
        if area.start() != Default::default()
            || area.rows.len() != table.rows.len() + 1
            || area.columns.len() != table.names().len()
        {
            notices.push(format!("the table is {area}"));
        }
        notices.into_iter().for_each(|notice| report.leave(file, format!("sheet {tab}: {notice}")));

        let count = matches.as_ref().map_or(table.rows.len(), Vec::len);
        let original = |place: usize| matches.as_ref().map_or(place, |matches| matches[place]);
        let wanted = self.records.places(count, |_| None);
        let chosen = || wanted.iter().cloned().flatten();
        let names: Vec<_> = table.names().collect();
        let mut given = usize::MAX;
        if self.is_map {
            let fields = (1_usize..).zip(&names).map(|(field, name)| {
                vec![file.to_string(), tab.to_string(), field.to_string(), name.to_string()]
            });
            let mut fields = report.take(file, fields);
            if fields.len() < names.len() {
                report.cut(
                    file,
                    format!("sheet {tab} has {} fields; ask for them by position", names.len()),
                );
            }
            report.data.iter_mut().for_each(|map| map.records.append(&mut fields));
        } else {
            let columns = self.fields.places(names.len(), |name| table.find(name));
            let columns = || columns.iter().cloned().flatten();
            let mut sheet = mtsv::Sheet { name: name.clone(), ..mtsv::Sheet::default() };
            if columns().next().is_some() {
                let header = columns().map(|column| names[column].to_owned()).collect();
                let record = |place| {
                    columns().map(|column| table.raw(original(place), column).to_string()).collect()
                };
                sheet.header = report.take(file, [header].into_iter()).pop();
                sheet.records = report.take(file, chosen().map(record));
                given = sheet.records.len();
            }
            report.data.push(sheet);
            let rest = spell(skip(&wanted, given));
            if !rest.is_empty() {
                report.cut(file, format!("for the rest of sheet {tab}, ask for records {rest}"));
            }
        }
        let mut positions =
            spell(chosen().take(given).map(|place| original(place)..original(place) + 1));
        let longest = report.size() / 8;
        if let Some(end) =
            positions.get(longest..).and_then(|rest| rest.find(';')).filter(|_| given == usize::MAX)
        {
            positions.truncate(longest + end);
            report.cut(file, format!("the positions of sheet {tab}; ask for its records"));
        }
        report.choose(part.listing(&name, table.rows.len(), count, positions));
        Ok(())
    }
}

impl Part<'_> {
    fn tables(&self) -> impl Iterator<Item = &Table> + Clone {
        let tables = self.sheet.tables().iter().map(|table| &**table);
        tables.filter(|table| self.only.is_none_or(|id| id == table.id))
    }

    fn name(&self, table: &Table) -> String {
        match self.sheet.tables().len() {
            1 => table.tab.clone(),
            _ => format!("{}!{}", table.tab, table.area()),
        }
    }

    /// Its record in the `sheets` sheet.
    fn listing(
        &self,
        name: &str,
        records: usize,
        matches: usize,
        positions: String,
    ) -> Vec<String> {
        let (file, tab) = (self.file.to_string(), self.tab.to_string());
        vec![file, tab, name.to_owned(), records.to_string(), matches.to_string(), positions]
    }
}

fn each(
    parts: &[Part],
    report: &mut Report,
    mut read: impl FnMut(&Part, &mut Report) -> Result<()>,
) -> Result<()> {
    for (place, part) in parts.iter().enumerate() {
        if report.is_full() {
            let (count, tab) = (parts.len() - place, part.tab);
            report.cut(
                part.file,
                format!(
                    "{count} more sheets, from sheet {tab} of this file on; ask for them apart"
                ),
            );
            break;
        }
        if part.sheet.contents.hidden {
            report.leave(part.file, format!("sheet {}: it is hidden", part.tab));
        }
        read(part, report)?;
    }
    Ok(())
}

fn books(shelf: &Shelf) -> impl Iterator<Item = (usize, &Book)> + Clone {
    (1..).zip(&shelf.entries).filter_map(|(file, entry)| Some((file, &**entry.book.as_ref().ok()?)))
}

fn parts<'a>(shelf: &'a Shelf, selection: &Selection) -> Result<Vec<Part<'a>>> {
    let titles =
        books(shelf).flat_map(|(_, book)| &book.sheets).map(|sheet| &*sheet.contents.title);
    let is_name = |name: &str| books(shelf).any(|(file, book)| named(file, book, name).is_some());
    selection.check(is_name, |name| choices(name, "tabs", titles.clone()))?;
    let of_book = |(file, book): (usize, &'a Book)| {
        let whole = move |place: usize| Part {
            file,
            tab: place + 1,
            sheet: &book.sheets[place],
            only: None,
        };
        let items = selection.items(book.sheets.len(), |name| named(file, book, name));
        items.into_iter().flat_map(move |item| match item {
            Ok(places) => places.map(whole).collect(),
            Err(part) => vec![part],
        })
    };
    Ok(books(shelf).flat_map(of_book).collect())
}

/// A tab by its title, or else a table by its label or the name under which it is given.
fn named<'a>(file: usize, book: &'a Book, name: &str) -> Option<Part<'a>> {
    let tabs = || (1..).zip(&book.sheets).map(|(tab, sheet)| Part { file, tab, sheet, only: None });
    let is_it = |other: &str| !name.is_empty() && fold(other) == fold(name);
    let table = |part: Part<'a>| {
        let is_named =
            |table: &&Table| is_it(&part.name(table)) || table.label.as_deref().is_some_and(is_it);
        let id = part.tables().find(is_named)?.id;
        Some(Part { only: Some(id), ..part })
    };
    let exact = tabs().find(|part| !name.is_empty() && part.sheet.contents.title == name);
    exact
        .or_else(|| tabs().find(|part| is_it(&part.sheet.contents.title)))
        .or_else(|| tabs().find_map(table))
}

fn skip(
    ranges: &[std::ops::Range<usize>],
    mut count: usize,
) -> impl Iterator<Item = std::ops::Range<usize>> {
    ranges.iter().map(move |range| {
        let skipped = count.min(range.len());
        count -= skipped;
        range.start + skipped..range.end
    })
}
