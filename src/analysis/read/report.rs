//! The reply to a read: four sheets that account for it, then the data, within a size.

use indexmap::IndexSet;

use crate::analysis::Shelf;
use crate::store::formats::mtsv::Sheet;

/// Each of the three lists of files may take this share of the size, and the data takes the rest.
const LIST_SHARE: usize = 8;

pub struct Report {
    /// Files are counted from 1.
    left_behind: IndexSet<(usize, String)>,
    /// What was cut from the reply, which is never itself cut.
    cuts: Vec<(usize, String)>,
    chosen: Vec<Vec<String>>,
    pub data: Vec<Sheet>,
    size: usize,
    room: usize,
}

impl Report {
    pub fn new(size: usize) -> Self {
        let room = size - size / LIST_SHARE * 2;
        Self {
            left_behind: IndexSet::new(),
            cuts: Vec::new(),
            chosen: Vec::new(),
            data: Vec::new(),
            size,
            room,
        }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn is_full(&self) -> bool {
        self.room == 0
    }

    pub fn leave(&mut self, file: usize, what: String) {
        self.left_behind.insert((file, what));
    }

    pub fn cut(&mut self, file: usize, what: String) {
        self.cuts.push((file, format!("cut short: {what}")));
    }

    /// Adds a record to the `sheets` sheet.
    pub fn choose(&mut self, record: Vec<String>) {
        self.room = self.room.saturating_sub(bytes(&record));
        self.chosen.push(record);
    }

    /// As many records as there is room for. The first always comes, so that a reader gets on.
    pub fn take(
        &mut self,
        file: usize,
        records: impl Iterator<Item = Vec<String>>,
    ) -> Vec<Vec<String>> {
        let mut taken = Vec::new();
        for mut record in records {
            // A record also adds its number to the list of positions.
            let size = bytes(&record) + 6;
            if size > self.room && !taken.is_empty() {
                self.room = 0;
                break;
            }
            if size > self.size / 4 * 3 {
                let longest = self.size / 4 / record.len();
                for field in record.iter_mut().filter(|field| field.len() > longest) {
                    field.truncate(field.floor_char_boundary(longest));
                    field.push('…');
                }
                self.cut(
                    file,
                    "long values end in …; ask for fewer fields, or use substr() in sheet_query"
                        .into(),
                );
            }
            self.room = self.room.saturating_sub(size);
            taken.push(record);
        }
        taken
    }

    pub fn finish(self, shelf: &Shelf) -> Vec<Sheet> {
        let entries = || (1_usize..).zip(&shelf.entries);
        let files = entries().map(|(file, entry)| (file, entry.source.clone()));
        let unread = entries()
            .filter_map(|(file, entry)| Some((file, entry.book.as_ref().err()?.to_string())));
        let mut left_behind: Vec<_> = self.left_behind.into_iter().collect();
        left_behind.sort();
        let (mut cuts, mut report) = (self.cuts, Vec::new());
        let lists = [
            ("file", "source", files.collect()),
            ("not read", "status", unread.collect()),
            ("left behind", "what", left_behind),
        ];
        for (name, heading, mut list) in lists {
            let mut size = 0;
            let overflows = |(_, text): &(usize, String)| {
                size += text.len() + 6;
                size > self.size / LIST_SHARE
            };
            if let Some(place) = list.iter().position(overflows) {
                let what = format!(
                    "cut short: {} more records of \"{name}\"; read fewer files or sheets",
                    list.len() - place
                );
                cuts.push((list[place].0, what));
                list.truncate(place);
            }
            if name == "left behind" {
                list.append(&mut cuts);
            }
            let records = list.into_iter().map(|(file, text)| vec![file.to_string(), text]);
            report.push(sheet(name, &["file", heading], records.collect()));
        }
        let header = ["file", "sheet", "sheet name", "records", "matches", "positions"];
        report.push(sheet("sheets", &header, self.chosen));
        report.extend(self.data);
        report
    }
}

pub fn sheet(name: &str, header: &[&str], records: Vec<Vec<String>>) -> Sheet {
    let header = Some(header.iter().map(|&field| field.to_owned()).collect());
    Sheet { name: name.to_owned(), header, records }
}

fn bytes(record: &[String]) -> usize {
    record.iter().map(|field| field.len() + 1).sum()
}
