//! Hosts the fakes of Google for tests/clients/oauth.test.ts, which `.ci/clients` installs.

use std::process::Command;

use crate::support::google_accounts::{Accounts, Person};
use crate::support::sheets::{Access, Book, Sheets};

#[test]
#[ignore = "needs the npm packages; run .ci/clients"]
fn signs_in_through_oauth_and_fills_a_row() {
    let accounts = Accounts::start(Sheets::start());
    let data = "name | city \n Alder | \n Birch |";
    let tabs = [("data", data), ("fields", "name | auto \n city | TRUE")];
    let sheet = accounts.sheets().host(Book::with(&tabs));
    sheet.share("ann@team.example", Access::Edit);
    accounts.sit_down(Person::new("ann@team.example"));

    let program = accounts.program();
    let server = program.command(&[]);
    let settings = server.get_envs().filter_map(|(name, value)| Some((name, value?)));
    let mut node = Command::new("node");
    node.args(["--test", "oauth.test.ts"]).current_dir(std::env::var("CLIENTS").unwrap());
    node.envs(settings).env("BINARY", server.get_program()).env("SPREADSHEET", &sheet.id);
    assert!(node.status().unwrap().success());
    assert_eq!(["B2", "B3"].map(|cell| sheet.book().shown(cell)), ["Oslo", "Oslo"]);
}
