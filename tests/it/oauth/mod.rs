//! The connector's authorization server, on the real binary, against fakes of Google.

mod consent;
pub mod rig;
mod tokens;
mod users;

use reqwest::Method;
use serde_json::json;

use crate::support::program::{NEXT, Program, SAVE};
use rig::{ANN, PUBLIC, RESOURCE, Rig};

#[test]
fn a_client_finds_its_way_from_a_401_to_a_filled_row() {
    let rig = Rig::start();
    let refusal = rig.send(Method::POST, "/mcp", |request| request);
    assert_eq!(refusal.status, 401);
    let pointer = refusal.header("www-authenticate").split('"').nth(1).unwrap();
    let resource = rig.get(pointer).json();
    assert_eq!(resource, rig.get("/.well-known/oauth-protected-resource").json());
    assert_eq!(resource["resource"], RESOURCE);
    assert_eq!(resource["authorization_servers"], json!([PUBLIC]));
    let server = rig.get("/.well-known/oauth-authorization-server").json();
    assert_eq!(server["issuer"], PUBLIC);
    assert_eq!(server["token_endpoint"], format!("{PUBLIC}/token"));
    assert_eq!(server["code_challenge_methods_supported"], json!(["S256"]));
    assert_eq!(server["token_endpoint_auth_methods_supported"], json!(["none"]));
    assert_eq!(server["client_id_metadata_document_supported"], true);

    let token = rig.connect(ANN).access;
    rig.call(&token, "filler_use_sheet_id", json!({"sheet_id": rig.sheet.id})).unwrap();
    assert!(rig.call(&token, NEXT, json!({})).unwrap().contains("Acme"));
    let objects = json!({"objects": [{"name": "Acme", "values": {"city": "Oslo"}}]});
    rig.call(&token, SAVE, objects).unwrap();
    assert_eq!(rig.sheet.book().shown("B2"), "Oslo");
}

#[test]
fn grants_and_defaults_survive_a_restart_and_no_secret_is_on_disk() {
    let mut rig = Rig::start();
    let code = rig.code_for(ANN);
    let tokens = rig.exchange(&code, &[]).unwrap();
    rig.call(&tokens.access, "filler_use_sheet_id", json!({"sheet_id": rig.sheet.id})).unwrap();
    rig.restart(&["--allow", ANN]);
    rig.accounts.sheets().expire_tokens();
    assert!(rig.call(&tokens.access, NEXT, json!({})).unwrap().contains("Acme"));
    let renewed = rig.refresh(&tokens.refresh, &[]).unwrap();

    let files = ["home/state.db", "home/state.db-wal", "log"];
    let kept = files.map(|file| std::fs::read(rig.program.path(file)).unwrap()).concat();
    let kept = String::from_utf8_lossy(&kept);
    assert!(kept.contains(&rig.sheet.id));
    let ours = [code, tokens.access, renewed.access, renewed.refresh];
    for secret in rig.accounts.secrets().iter().chain(&ours) {
        assert!(secret.split('.').filter(|part| part.len() > 8).all(|part| !kept.contains(part)));
    }
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        assert_eq!(rig.program.path("home/encryption-key").metadata().unwrap().mode() & 0o77, 0);
    }
}

#[test]
fn another_key_or_address_means_signing_in_again() {
    let mut rig = Rig::start();
    let tokens = rig.connect(ANN);
    rig.restart(&["--allow", ANN, "--public-url", "https://fill.example:8443"]);
    assert!(!rig.accepts(&tokens.access));
    let program = std::mem::replace(&mut rig.program, Program::new());
    rig.program = program.with("SHEET_FILLER_ENCRYPTION_KEY", &"k".repeat(32));
    rig.restart(&["--allow", ANN]);
    assert!(!rig.accepts(&tokens.access));
    assert_eq!(rig.refresh(&tokens.refresh, &[]).unwrap_err(), "invalid_grant");
    assert!(rig.accepts(&rig.connect(ANN).access));
}

#[test]
fn half_a_connector_does_not_start() {
    let complaint = |program: &Program, more: &[&str]| {
        program.fail(&[&["serve", "--http", "0"], more].concat())
    };
    let whole = ["--public-url", PUBLIC, "--allow", ANN];
    let program = Program::new();
    assert!(complaint(&program, &whole).contains("GOOGLE_OAUTH_CLIENT_ID"));
    let program =
        program.with("GOOGLE_OAUTH_CLIENT_ID", "id").with("GOOGLE_OAUTH_CLIENT_SECRET", "secret");
    assert!(complaint(&program, &whole[..2]).contains("--allow"));
    assert!(complaint(&program, &whole[2..]).contains("--public-url"));
    assert!(complaint(&program, &["--public-url", PUBLIC, "--allow", "*"]).contains("wildcard"));
    let program = program.with("SHEET_FILLER_ENCRYPTION_KEY", "short");
    assert!(complaint(&program, &whole).contains("32 random characters"));
}

#[test]
fn pages_of_other_origins_may_use_only_the_routes_without_cookies() {
    let rig = Rig::start();
    let from_afar = |method, path| {
        rig.send(method, path, |request| request.header("origin", "https://app.example"))
    };
    for path in ["/token", "/register", "/revoke", "/.well-known/oauth-authorization-server"] {
        let preflight = from_afar(Method::OPTIONS, path);
        assert_eq!((preflight.status, preflight.header("access-control-allow-origin")), (204, "*"));
    }
    assert_eq!(from_afar(Method::POST, "/token").json()["error"], "invalid_request");
    assert_eq!(from_afar(Method::POST, "/authorize").status, 403);
    assert_eq!(from_afar(Method::POST, "/mcp").status, 403);
}
