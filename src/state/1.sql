-- Times are milliseconds since 1970. A field is stored by its folded name, except in the journal,
-- which also keeps it as it was spelt.

CREATE TABLE claims (
    spreadsheet TEXT NOT NULL,
    tab INTEGER NOT NULL,
    key TEXT NOT NULL,
    owner TEXT NOT NULL,
    expires INTEGER NOT NULL,
    fields TEXT NOT NULL,
    lapses INTEGER NOT NULL,
    PRIMARY KEY (spreadsheet, tab, key)
) WITHOUT ROWID;

-- The latest word on a cell. Rows are replaced, never updated, so `id` orders the changes.
CREATE TABLE marks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    spreadsheet TEXT NOT NULL,
    tab INTEGER NOT NULL,
    key TEXT NOT NULL,
    field TEXT NOT NULL,
    kind TEXT NOT NULL,
    reason TEXT NOT NULL,
    UNIQUE (spreadsheet, tab, key, field)
);
CREATE INDEX marks_in_order ON marks (spreadsheet, tab, id);

CREATE TABLE journal (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    spreadsheet TEXT NOT NULL,
    tab INTEGER NOT NULL,
    time INTEGER NOT NULL,
    run TEXT NOT NULL,
    client TEXT NOT NULL,
    action TEXT NOT NULL,
    state TEXT NOT NULL,
    key TEXT NOT NULL,
    field TEXT NOT NULL,
    folded_field TEXT NOT NULL,
    written TEXT NOT NULL
);
CREATE INDEX journal_in_order ON journal (spreadsheet, id);
CREATE INDEX journal_by_cell ON journal (spreadsheet, key, folded_field);
CREATE INDEX journal_unconfirmed ON journal (spreadsheet) WHERE state = 'unconfirmed';

CREATE TABLE proposals (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    spreadsheet TEXT NOT NULL,
    tab INTEGER NOT NULL,
    time INTEGER NOT NULL,
    run TEXT NOT NULL,
    client TEXT NOT NULL,
    change TEXT NOT NULL,
    verdict TEXT NOT NULL
);
CREATE UNIQUE INDEX proposals_waiting ON proposals (spreadsheet, tab, change)
    WHERE verdict = 'waiting';
