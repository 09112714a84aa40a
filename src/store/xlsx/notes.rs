//! A tab's notes. One that is added to keeps the runs, and so the formatting, that it had.

use std::collections::{BTreeMap, BTreeSet};

use super::fault::{Fault, Result};
use super::package::Package;
use super::part::Part;
use super::relations::{self, Edition, whole};
use super::splice::{Splice, prefixed};
use super::xml::{self, Element};
use super::{text, vml};
use crate::table::Position;

const AUTHOR: &str = "sheet-filler";

#[derive(Default)]
pub struct Notes {
    pub texts: BTreeMap<Position, String>,
    /// Cells with a threaded comment. Excel keeps a stand-in note for each, which is left alone.
    pub threaded: BTreeSet<Position>,
}

impl Notes {
    pub fn load(package: &mut Package, sheet: &str) -> Result<Self> {
        let mut notes = Self::default();
        for part in relations::parts(package, sheet, "threadedComment")? {
            let xml = package.text(&part)?;
            notes.threaded.extend(xml::all(&xml, "threadedComment").filter_map(|c| cell_of(&c)));
        }
        for part in relations::parts(package, sheet, "comments")? {
            for comment in xml::all(&package.text(&part)?, "comment") {
                if let Some(at) = cell_of(&comment).filter(|at| !notes.threaded.contains(at)) {
                    let text = comment.child("text").map(|text| text::read(&text));
                    notes.texts.insert(at, text.unwrap_or_default().into_owned());
                }
            }
        }
        Ok(notes)
    }

    /// An empty text removes the note.
    pub fn write(
        &mut self,
        package: &mut Package,
        sheet: &mut Part,
        edition: Edition,
        mut changes: BTreeMap<Position, &str>,
    ) -> Result<()> {
        changes.retain(|at, new| match self.texts.get(at) {
            Some(old) => old != new,
            None => !new.is_empty(),
        });
        if changes.is_empty() {
            return Ok(());
        }
        let part = match relations::parts(package, &sheet.name, "comments")?.pop() {
            Some(part) => part,
            None => {
                let part = package.free_name("xl/comments", "xml");
                package.put(&part, edition.document("comments", "<authors/><commentList/>"))?;
                relations::add(package, edition, &sheet.name, relations::NOTES, &part)?;
                part
            }
        };
        let mut added = changes.clone();
        added.retain(|at, _| !self.texts.contains_key(at));
        package.edit(&part, |xml, splice| edit(xml, splice, &changes, &added))?;
        let removed = changes.iter().filter(|change| change.1.is_empty()).map(|(&at, _)| at);
        let (added, removed): (Vec<_>, _) = (added.into_keys().collect(), removed.collect());
        vml::update(package, sheet, edition, &added, &removed)?;
        self.texts.extend(changes.into_iter().map(|(at, text)| (at, text.to_owned())));
        self.texts.retain(|at, _| !removed.contains(at));
        Ok(())
    }
}

fn edit(
    xml: &str,
    splice: &mut Splice,
    changes: &BTreeMap<Position, &str>,
    added: &BTreeMap<Position, &str>,
) -> Result<()> {
    let root = whole(xml)?;
    let (Some(authors), Some(list)) = (root.child("authors"), root.child("commentList")) else {
        return Err(Fault::damaged("its notes are incomplete"));
    };
    for comment in list.children() {
        match (cell_of(&comment).and_then(|at| changes.get(&at)), comment.child("text")) {
            (None, _) => {}
            (Some(&""), _) => splice.remove(&comment),
            (Some(new), Some(old)) => splice.replace(old.span(), reworded(&old, new)),
            (Some(new), None) => {
                splice.append(&comment, &format!("<text>{}</text>", text::write(new)))
            }
        }
    }
    if added.is_empty() {
        return Ok(());
    }
    let author =
        authors.children().position(|author| author.text() == AUTHOR).unwrap_or_else(|| {
            splice.append(&authors, &format!("<author>{AUTHOR}</author>"));
            authors.children().count()
        });
    let comments = added.iter().map(|(at, note)| {
        let note = text::write(note);
        format!(r#"<comment ref="{at}" authorId="{author}"><text>{note}</text></comment>"#)
    });
    splice.append(&list, &comments.collect::<String>());
    Ok(())
}

/// Keeps the leading runs with which the new text still begins.
fn reworded(old: &Element, new: &str) -> String {
    let (prefix, mut kept, mut rest) = (old.tag.prefix, String::new(), new);
    for run in old.children().take_while(|child| child.tag.name == "r") {
        let Some(after) = rest.strip_prefix(&*text::read(&run)) else { break };
        kept += run.markup();
        rest = after;
    }
    let added = match (kept.is_empty(), rest.is_empty()) {
        (true, _) => text::write(rest),
        (false, true) => String::new(),
        (false, false) => format!("<r>{}</r>", text::write(rest)),
    };
    let guides = old.children().filter(|child| matches!(child.tag.name, "rPh" | "phoneticPr"));
    let guides: String =
        guides.filter(|_| new.starts_with(&*text::read(old))).map(|guide| guide.markup()).collect();
    format!("<{prefix}text>{kept}{}{guides}</{prefix}text>", prefixed(prefix, &added))
}

fn cell_of(comment: &Element) -> Option<Position> {
    Some(super::references::areas(comment.tag.raw("ref")?).next()?.start())
}
