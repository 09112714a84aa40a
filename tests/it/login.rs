//! `login`, `logout` and `filler_google_auth`, on the real binary.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value as Json, json};

use crate::support::google_accounts::{Accounts, Person, browser};
use crate::support::program::{NEXT, Program, Server};
use crate::support::sheets::{Access, Book, ROBOT, Sheets, Spreadsheet};

const ANN: &str = "ann@example.com";
const AUTH: &str = "filler_google_auth";
const STORED: &str = "home/google-sign-in.json";
const SIGNED_OUT: &str = "Not authenticated. Use start_auth to begin authentication.";

/// Ann is at the browser, and the spreadsheet is hers alone.
fn laptop() -> (Accounts, Spreadsheet, Program) {
    let accounts = Accounts::start(Sheets::start());
    let tabs = [("data", "name | city \n Acme |"), ("fields", "name | auto \n city | TRUE")];
    let sheet = accounts.sheets().host(Book::with(&tabs));
    sheet.share(ANN, Access::Edit);
    accounts.sit_down(Person::new(ANN));
    let program = accounts.program().with("GOOGLE_SHEET_ID", &sheet.id);
    (accounts, sheet, program)
}

/// What the command says last, on stdout or stderr.
fn log_in(program: &Program) -> Result<String, String> {
    let mut command = program.command(&["login", "--no-open"]);
    let mut login = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(login.stdout.take().unwrap()).lines().map(Result::unwrap);
    let link = lines.find(|line| line.starts_with("http")).unwrap();
    let page = visit(&link).1;
    let (said, output) = (lines.collect(), login.wait_with_output().unwrap());
    let complaint = String::from_utf8(output.stderr).unwrap();
    assert!(page.contains("signed in as") || complaint.contains(&page), "{page}");
    if output.status.success() { Ok(said) } else { Err(complaint) }
}

fn visit(link: &str) -> (u16, String) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let page = browser().build().unwrap().get(link).send().await.unwrap();
        (page.status().as_u16(), page.text().await.unwrap())
    })
}

fn status(server: &Server) -> Json {
    server.call(AUTH, json!({"action": "status"}))
}

#[test]
fn a_running_server_follows_login_and_logout() {
    let (accounts, sheet, program) = laptop();
    // The host's entry holds no OAuth client.
    let mut command = program.command(&[]);
    command.env_remove("GOOGLE_OAUTH_CLIENT_ID").env_remove("GOOGLE_OAUTH_CLIENT_SECRET");
    let server = Server::start(command);
    let client = json!({"name": "tests", "version": "1"});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    server.request("initialize", hello).unwrap();
    let refusal = server.refusal(NEXT, json!({}));
    assert!(refusal.contains("sheet-filler login") && refusal.contains("ACCOUNT_KEY"), "{refusal}");
    assert!(server.refusal(AUTH, json!({"action": "start_auth"})).contains("CLIENT_ID"));

    assert!(log_in(&program).unwrap().contains(ANN));
    #[cfg(unix)]
    for path in ["home", STORED] {
        use std::os::unix::fs::MetadataExt;
        assert_eq!(program.path(path).metadata().unwrap().mode() & 0o77, 0, "{path}");
    }
    assert_eq!(server.next(1), ["Acme"]);
    accounts.sheets().expire_tokens();
    server.save("Acme", json!({"city": "Oslo"}));
    assert_eq!(sheet.book().shown("B2"), "Oslo");

    assert!(program.run(&["logout"]).contains("Signed out"));
    assert!(accounts.secrets().is_empty() && !program.path(STORED).exists());
    assert!(server.refusal(NEXT, json!({})).starts_with("backend_not_configured: Google Sheets"));
    assert_eq!(program.run(&["logout"]), "No one is signed in.\n");
}

#[test]
fn a_sign_in_comes_before_the_service_account() {
    let (accounts, _sheet, program) = laptop();
    let program = program.with("GOOGLE_SERVICE_ACCOUNT_KEY", &accounts.sheets().service_account());
    let server = program.serve();
    assert_eq!(status(&server)["status"], "Authenticated to Google Sheets (service account)");
    assert!(server.refusal(NEXT, json!({})).contains(ROBOT));
    log_in(&program).unwrap();
    assert_eq!(server.next(1), ["Acme"]);
    program.run(&["logout"]);
    assert!(server.refusal(NEXT, json!({})).contains(ROBOT));
}

#[test]
fn the_tool_signs_in_and_ignores_a_callback_without_its_state() {
    let (_accounts, _sheet, program) = laptop();
    let server = program.serve();
    assert_eq!(status(&server)["status"], SIGNED_OUT);
    let start = || server.call(AUTH, json!({"action": "start_auth"}))["verification_url"].take();
    let link = start();
    assert_eq!(start(), link);
    let link = url::Url::parse(link.as_str().unwrap()).unwrap();
    let redirect = link.query_pairs().find(|(name, _)| name == "redirect_uri").unwrap().1;
    for query in ["", "?code=x&state=wrong", "?error=access_denied"] {
        assert_eq!(visit(&format!("{redirect}{query}")).0, 400);
    }
    assert_eq!(visit(link.as_str()).0, 200);
    assert_eq!(
        server.call(AUTH, json!({"action": "complete_auth", "device_code": "ignored"})),
        json!({"status": "Authenticated to Google Sheets", "user_id": "default", "account": ANN})
    );
    assert_eq!(server.next(1), ["Acme"]);
}

#[test]
fn a_sign_in_that_fails_says_why_and_stores_nothing() {
    let (accounts, _sheet, program) = laptop();
    accounts.sit_down(Person { declines: true, ..Person::new(ANN) });
    assert!(log_in(&program).unwrap_err().contains("declined"));
    accounts.sit_down(Person { unticks_sheets: true, ..Person::new(ANN) });
    assert!(log_in(&program).unwrap_err().contains("tick the box"));
    let program = program.with("GOOGLE_OAUTH_CLIENT_SECRET", "mistyped");
    let complaint = log_in(&program).unwrap_err();
    assert!(complaint.contains("GOOGLE_OAUTH_CLIENT_SECRET") && !complaint.contains("mistyped"));
    assert!(!program.path(STORED).exists());
    let program = program.with("GOOGLE_OAUTH_TOKEN_URL", "http://tokens.invalid/");
    assert!(program.fail(&["login", "--no-open"]).contains("must be an https URL"));
}

#[test]
fn an_expired_grant_says_what_to_do_and_why_it_may_recur() {
    let (accounts, _sheet, program) = laptop();
    log_in(&program).unwrap();
    let server = program.serve();
    accounts.end_grants(ANN);
    let refusal = server.refusal(NEXT, json!({}));
    assert!(refusal.contains("sheet-filler login") && refusal.contains("7 days"), "{refusal}");
    assert_eq!(status(&server)["status"], SIGNED_OUT);
    log_in(&program).unwrap();
    assert_eq!(server.next(1), ["Acme"]);
}

#[test]
fn the_old_servers_token_file_serves_and_is_closed_to_agents() {
    let (accounts, _sheet, program) = laptop();
    let tokens = json!({
        "access_token": "old", "refresh_token": accounts.refresh_token_for(ANN),
        "expiry_date": 1_700_000_000_000_u64, "token_type": "Bearer",
    });
    let usual = ".config/mcp-sheet-filler/tokens.json";
    program.write(usual, tokens.to_string());
    assert_eq!(program.serve().next(1), ["Acme"]);
    assert_eq!(program.read(usual), tokens.to_string());

    program.write("tokens.csv", tokens.to_string());
    let program = program.with("GOOGLE_OAUTH_TOKEN_PATH", "tokens.csv");
    let server = program.serve_with(&["--dir", "."]);
    assert!(server.refusal(NEXT, json!({"spreadsheet": "tokens.csv"})).contains("outside"));
    program.run(&["logout"]);
    assert_eq!(status(&server)["status"], SIGNED_OUT);
}

#[test]
fn a_damaged_sign_in_is_named_and_can_be_removed() {
    let (_accounts, _sheet, program) = laptop();
    program.write(STORED, "{");
    assert!(program.fail(&["status"]).contains("is damaged"));
    program.run(&["logout"]);
    assert!(!program.path(STORED).exists());
}
