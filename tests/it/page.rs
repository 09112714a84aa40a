//! The page of a connector. The local page is driven from tests/page.

use reqwest::Method;
use reqwest::header::{COOKIE, LOCATION};
use serde_json::{Value as Json, json};

use crate::oauth::rig::{ANN, BO, Reply, Rig};
use crate::support::google_accounts::Person;
use crate::support::program::SAVE;

fn session(rig: &Rig, email: &str) -> String {
    rig.accounts.sit_down(Person::new(email));
    let leaving = rig.get("/sign-in");
    let google = rig.get(leaving.header(LOCATION));
    rig.come_back(google.header(LOCATION), leaving.cookie()).cookie().to_owned()
}

fn ask(rig: &Rig, cookie: &str, route: &str, body: Option<Json>) -> Reply {
    let method = if body.is_some() { Method::POST } else { Method::GET };
    rig.send(method, &format!("/api/{route}?sheet={}", rig.sheet.id), |request| {
        let request = request.header(COOKIE, cookie).header("x-sheet-filler-page", "1");
        body.iter().fold(request, |request, body| request.json(body))
    })
}

#[test]
fn only_a_signed_in_person_who_can_open_the_sheet_sees_and_approves_a_held_value() {
    let rig = Rig::start_with(|program, _| program.with("SHEET_FILLER_MODE", "review"));
    let token = rig.connect(ANN).access;
    let objects = json!([{"name": "Acme", "values": {"city": "Oslo"}}]);
    let saved = rig.call(&token, SAVE, json!({"spreadsheet": rig.sheet.id, "objects": objects}));
    let saved: Json = serde_json::from_str(&saved.unwrap()).unwrap();
    let link = format!("https://fill.example/#view=review&sheet={}", rig.sheet.id);
    assert_eq!(saved["review_url"], link);

    let (ann, bo) = (session(&rig, ANN), session(&rig, BO));
    let choice = json!({"ids": ask(&rig, &ann, "review", None).json()["ids"]});
    for route in ["review", "rows", "runs", "status", "progress"] {
        let reply = ask(&rig, &bo, route, None);
        assert!(reply.status >= 400 && !reply.text.contains("Oslo"), "{route}: {reply:?}");
    }
    assert_eq!(ask(&rig, &bo, "activity", None).json()["calls"], json!([]));
    for route in ["datasets", "tools", "hosts"] {
        assert_eq!(ask(&rig, &ann, route, None).status, 404);
    }

    let (name, secret) = ann.split_once('=').unwrap();
    assert!(!rig.accepts(secret));
    assert_eq!(ask(&rig, &format!("{name}={token}"), "approve", Some(choice.clone())).status, 401);
    let without_the_pages_header = rig.send(Method::POST, "/api/approve", |request| {
        request.header(COOKIE, &ann).bearer_auth(&token).json(&choice)
    });
    assert_eq!(without_the_pages_header.status, 401);
    assert_eq!(ask(&rig, &ann, "approve", Some(choice.clone())).json()["done"], choice["ids"]);
    let cell = &ask(&rig, &ann, "rows", None).json()["rows"][0]["cells"][1];
    assert_eq!((&cell["text"], &cell["state"]), (&json!("Oslo"), &json!("agent")));

    assert_eq!(ask(&rig, &ann, "sign-out", Some(json!({}))).status, 200);
    assert_eq!(ask(&rig, &ann, "me", None).status, 401);
    assert!(rig.accepts(&token));
}
