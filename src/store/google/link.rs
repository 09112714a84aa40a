//! The ways in which people name a Google spreadsheet.

use crate::table::TabId;

#[derive(Clone, Debug, PartialEq)]
pub struct SheetLink {
    /// Holds only characters that are safe in a URL's path and in a file name.
    id: String,
    /// The tab that the link was copied from.
    pub tab: Option<TabId>,
}

impl SheetLink {
    /// Reads a bare ID, or a URL that holds `/spreadsheets/d/ID`.
    pub fn parse(text: &str) -> Option<Self> {
        let id = match text.split_once("/spreadsheets/") {
            // An account's number may come first, as in `u/1/d/ID`.
            Some((_, path)) => {
                path.split(['/', '?', '#']).skip_while(|&part| part != "d").nth(1)?
            }
            None => text,
        };
        let safe = id.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b));
        let gid = text.rsplit(['?', '#', '&']).find_map(|part| part.strip_prefix("gid="));
        // `/d/e/...` is a published page, whose ID the API does not know.
        (safe && (2..=128).contains(&id.len()))
            .then(|| Self { id: id.to_owned(), tab: gid.and_then(|gid| gid.parse().ok()) })
    }

    pub fn id(&self) -> &str {
        &self.id
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_ids_and_links() {
        let cases = [
            ("1Ab_c-9", Some(("1Ab_c-9", None))),
            ("https://docs.google.com/spreadsheets/d/1Ab/edit?gid=5#gid=7", Some(("1Ab", Some(7)))),
            ("docs.google.com/spreadsheets/u/1/d/1Ab?usp=sharing", Some(("1Ab", None))),
            ("https://docs.google.com/spreadsheets/d/e/2PACX/pubhtml", None),
            ("https://docs.google.com/document/d/1Ab", None),
            ("../1Ab", None),
            ("", None),
        ];
        for (text, expected) in cases {
            let link = SheetLink::parse(text);
            assert_eq!(link.as_ref().map(|link| (link.id(), link.tab)), expected, "{text}");
        }
    }
}
