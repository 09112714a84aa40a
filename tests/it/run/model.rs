//! `--model`, against a stand-in for a chat completions endpoint.

use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode};
use serde_json::{Value as Json, json};

use super::{Ended, FIELDS};
use crate::support::program::Program;

type Requests = Arc<Mutex<Vec<(HeaderMap, Json)>>>;

/// Gives the replies in turn, and the last from then on.
async fn endpoint(replies: Vec<(u16, Json)>) -> (String, Requests) {
    let requests = Requests::default();
    let seen = Arc::clone(&requests);
    let complete = async move |headers: HeaderMap, axum::Json(request): axum::Json<Json>| {
        let mut seen = seen.lock().unwrap();
        let (status, body) = replies[seen.len().min(replies.len() - 1)].clone();
        seen.push((headers, request));
        (StatusCode::from_u16(status).unwrap(), [("retry-after", "0")], axum::Json(body))
    };
    let app = axum::Router::new().route("/v1/chat/completions", axum::routing::post(complete));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/v1/", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, app).into_future());
    (url, requests)
}

fn completion(content: Json) -> (u16, Json) {
    (
        200,
        json!({"choices": [{"finish_reason": "stop", "message": {"content": content.to_string()}}]}),
    )
}

async fn run(program: &Program, url: &str) -> Ended {
    let command = program.command(&["run", "--json", "--model", "tiny", "--base-url", url]);
    tokio::process::Command::from(command).output().await.unwrap().into()
}

#[tokio::test]
async fn values_follow_a_schema_of_the_fields_and_are_journalled_as_uncited() {
    let answer = json!({"The  Oak  #1": {
        "city": {"value": "Oslo", "confidence": "high", "url": "https://invented.example/"},
        "staff": {"value": null, "confidence": "low"},
        "size": {"value": "small", "confidence": "low"},
        "email": {"value": "oak@invented.example", "confidence": "high"},
    }});
    let (url, requests) =
        endpoint(vec![(429, json!({})), (503, json!({})), completion(answer)]).await;
    let fields = "name,auto,type,needs_source,review\ncity,TRUE,string,,\nstaff,TRUE,integer,,\n\
        size,TRUE,enum:small|big,,low\nemail,TRUE,email,TRUE,\n";
    let program = Program::on_csv("name,city,staff,size,email\n\"The \"\"Oak\"\"\",,,,\n", fields)
        .with("SHEET_FILLER_API_KEY", "hush");
    let ended = run(&program, &url).await;
    ended
        .check(0, &[("saved", 1), ("not_found", 1), ("held_for_review", 1), ("agent_failures", 0)]);
    assert!(ended.stderr.contains("leaves them empty: \"email\""), "{}", ended.stderr);

    let (headers, request) = requests.lock().unwrap()[2].clone();
    assert!(headers["authorization"] == "Bearer hush" && request["model"] == "tiny");
    let row = &request["response_format"]["json_schema"]["schema"]["properties"]["The  Oak  #1"];
    assert_eq!(row["required"], json!(["city", "staff", "size"]));
    let value = |field| &row["properties"][field]["properties"]["value"];
    assert_eq!(value("staff")["type"], json!(["integer", "null"]));
    assert_eq!(value("size")["anyOf"][0]["enum"], json!(["small", "big"]));

    let journal = program.json(&["log", "--json"]);
    assert!(journal[0]["value"] == "Oslo" && journal[0]["cited"] == false);
    assert!(!journal.to_string().contains("invented"));
    assert_eq!(program.json(&["status", "--json"])["fields"][3]["missing"], 1);
}

#[tokio::test]
async fn a_refused_key_stops_the_run_at_once_and_is_not_shown() {
    let (url, requests) = endpoint(vec![(401, json!({"error": "Wrong key hush"}))]).await;
    let program = Program::on_csv(super::ROWS, FIELDS).with("SHEET_FILLER_API_KEY", "hush");
    let ended = run(&program, &url).await;
    ended.check(1, &[("saved", 0)]);
    assert!(ended.stderr.contains("Wrong key") && !ended.stderr.contains("hush"));
    assert_eq!(requests.lock().unwrap().len(), 1);
}

#[tokio::test]
async fn a_cut_answer_names_the_remedy_and_openais_key_goes_to_nobody_else() {
    let cut = json!({"choices": [{"finish_reason": "length", "message": {"content": "{\"Al"}}]});
    let (url, requests) = endpoint(vec![(200, cut)]).await;
    let program = Program::on_csv(super::ROWS, FIELDS).with("OPENAI_API_KEY", "hush");
    let ended = run(&program, &url).await;
    ended.check(3, &[("unanswered", 6)]);
    assert!(ended.summary["last_error"].as_str().unwrap().contains("Lower --batch"));
    assert!(!requests.lock().unwrap()[0].0.contains_key("authorization"));
}
