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

-- The connector. Every code and token of ours is stored as its hash, and Google's are encrypted.

CREATE TABLE clients (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    redirect_uris TEXT NOT NULL,
    time INTEGER NOT NULL,
    approved INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX clients_unapproved ON clients (time) WHERE NOT approved;

CREATE TABLE users (
    subject TEXT PRIMARY KEY,
    email TEXT NOT NULL,
    sealed_tokens TEXT,
    default_sheet TEXT
);

-- One user's consent to one client. `family` and `refresh` are null until the code is spent.
CREATE TABLE grants (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    subject TEXT NOT NULL,
    client TEXT NOT NULL,
    resource TEXT NOT NULL,
    redirect_uri TEXT NOT NULL,
    challenge TEXT NOT NULL,
    code TEXT NOT NULL UNIQUE,
    family TEXT UNIQUE,
    refresh TEXT,
    expires INTEGER NOT NULL
);
CREATE INDEX grants_by_user ON grants (subject);

CREATE TABLE access_tokens (
    id INTEGER PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    grant_id INTEGER NOT NULL,
    expires INTEGER NOT NULL
);
CREATE INDEX access_tokens_by_grant ON access_tokens (grant_id);

-- Google's tokens are kept only while some client may use them.
CREATE TRIGGER grant_ends AFTER DELETE ON grants BEGIN
    DELETE FROM access_tokens WHERE grant_id = old.id;
    UPDATE users SET sealed_tokens = NULL
    WHERE subject = old.subject AND NOT EXISTS (SELECT 1 FROM grants WHERE subject = old.subject);
END;

-- Whoever started the program is the user ''.
CREATE TABLE saved_tools (
    user TEXT NOT NULL,
    name TEXT NOT NULL,
    definition TEXT NOT NULL,
    PRIMARY KEY (user, name)
);

-- Tool calls, without their arguments. `user` is empty for the machine's owner.
CREATE TABLE calls (
    id INTEGER PRIMARY KEY,
    user TEXT NOT NULL,
    time INTEGER NOT NULL,
    client TEXT NOT NULL,
    tool TEXT NOT NULL,
    milliseconds INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    query TEXT
);

-- One client's use of one server process.
CREATE TABLE visits (
    user TEXT NOT NULL,
    owner TEXT NOT NULL,
    client TEXT NOT NULL,
    over_http INTEGER NOT NULL,
    time INTEGER NOT NULL,
    calls INTEGER NOT NULL,
    PRIMARY KEY (user, owner, client)
);
