//! Runs the real binary as an HTTP server, and calls it as a client of either era.
#![allow(dead_code)] // Each includer uses another part.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;

use reqwest::RequestBuilder;
use serde_json::{Value as Json, json};

use super::program::Program;
use super::sheets::{Kind, Spreadsheet};

/// Logs to the file `log` in the program's folder. Killed when dropped.
pub struct Listening {
    pub process: Child,
    pub client: Client,
}

#[derive(Clone)]
pub struct Client {
    pub url: String,
    pub token: String,
    pub http: reqwest::Client,
}

impl Listening {
    pub fn start(program: &Program, flags: &[&str]) -> Self {
        let log = std::fs::File::create(program.path("log")).unwrap();
        let mut command = program.command(&[&["serve", "--http", "127.0.0.1:0"], flags].concat());
        let mut process = command.stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(process.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let url = line.split_whitespace().last();
        let url = url.unwrap_or_else(|| panic!("{}", program.read("log")));
        Self { client: Client::new(url, program.run(&["token"]).trim()), process }
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl Client {
    pub fn new(url: &str, token: &str) -> Self {
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]);
        let http = http.user_agent("old-agent/1.0").build().unwrap();
        Self { url: url.to_owned(), token: token.to_owned(), http }
    }

    pub fn get(&self, path: &str) -> RequestBuilder {
        self.http.get(self.url.replace("/mcp", path))
    }

    /// A request of the 2025 revisions, which says nothing of its client.
    pub fn legacy(&self, method: &str, params: Json) -> RequestBuilder {
        let message = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let request = self.http.post(&self.url).bearer_auth(&self.token);
        request.header("accept", "application/json, text/event-stream").json(&message)
    }

    pub fn modern(&self, method: &str, mut params: Json) -> RequestBuilder {
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
            "io.modelcontextprotocol/clientInfo": {"name": "new-agent", "version": "1"},
        });
        let name = params["name"].as_str().map(str::to_owned);
        let request = self.legacy(method, params).header("mcp-protocol-version", "2026-07-28");
        let request = request.header("mcp-method", method);
        name.into_iter().fold(request, |request, name| request.header("mcp-name", name))
    }

    /// A tool's reply, or what went wrong.
    pub async fn call(&self, tool: &str, arguments: Json) -> Result<Json, String> {
        reply_to(self.modern("tools/call", json!({"name": tool, "arguments": arguments}))).await
    }
}

pub async fn reply_to(call: RequestBuilder) -> Result<Json, String> {
    let body =
        async { call.send().await?.text().await }.await.map_err(|error| error.to_string())?;
    let message: Json = serde_json::from_str(&body).map_err(|_| body.clone())?;
    let result = &message["result"];
    let text = result["content"][0]["text"].as_str().filter(|_| result["isError"] != true);
    text.and_then(|text| serde_json::from_str(text).ok()).ok_or(body)
}

pub fn signal(process: &Child, name: &str) {
    let kill = format!("kill -{name} {}", process.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

/// Keeps a write in flight at the fake for as long as a test needs.
pub struct Hold {
    arrived: mpsc::Receiver<()>,
    _release: mpsc::Sender<()>,
}

impl Hold {
    pub fn next_write(sheet: &Spreadsheet) -> Self {
        let ((arrive, arrived), (release, released)) = (mpsc::channel(), mpsc::channel());
        sheet.before_next(Kind::Write, move |_| {
            arrive.send(()).unwrap();
            let _ = released.recv();
        });
        Self { arrived, _release: release }
    }

    pub fn during(self, action: impl FnOnce()) {
        self.arrived.recv().unwrap();
        action();
    }
}
