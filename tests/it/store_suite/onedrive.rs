//! The rig for OneDrive. It speaks only the public API, so it runs alike on the fake and on a real
//! workbook, where it touches nothing but the tabs that it adds.

use std::sync::Arc;

use reqwest::Method;
use serde_json::{Value as Json, json};
use sheet_filler::remote::{Credential, MicrosoftLogin};
use sheet_filler::rules::Content;
use sheet_filler::store::onedrive::DriveLink;
use sheet_filler::store::{GoogleAccess, Store, StoreSettings, Stores};
use sheet_filler::table::{Area, Epoch, Position, Value};
use tempfile::TempDir;
use tokio::sync::{Mutex, MutexGuard};

use super::{Entry, Rig};
use crate::support::graph::{Graph, WORKBOOK};
use crate::support::sheets::Book;

/// A workbook takes one request at a time.
static TURN: Mutex<()> = Mutex::const_new(());

pub struct OneDrive<const LIVE: bool> {
    login: Arc<MicrosoftLogin>,
    link: DriveLink,
    workbook: String,
    session: String,
    number: u32,
    folder: TempDir,
    _fake: Option<Graph>,
    _turn: Option<MutexGuard<'static, ()>>,
}

impl<const LIVE: bool> Rig for OneDrive<LIVE> {
    async fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let (login, link, _fake, _turn) = if LIVE {
            let setting = |name| std::env::var(name).unwrap_or_else(|_| panic!("set {name}"));
            let login = MicrosoftLogin::new(setting("SHEET_FILLER_HOME").as_ref(), |_| None);
            (login.into(), setting("SHEET_FILLER_TEST_WORKBOOK"), None, Some(TURN.lock().await))
        } else {
            let graph = Graph::start(Book::default());
            (graph.sign_in(folder.path()), WORKBOOK.into(), Some(graph), None)
        };
        let (link, number) = (DriveLink::parse(&link).unwrap().unwrap(), fastrand::u32(..));
        let (workbook, session) = Default::default();
        let mut rig = Self { login, link, workbook, session, number, folder, _fake, _turn };
        let item = rig.store().drive().item(&rig.link).await.unwrap();
        rig.workbook = format!("{}/workbook", item.address());
        let create = format!("{}/createSession", rig.workbook);
        rig.session =
            rig.post(&create, json!({"persistChanges": true})).await["id"].as_str().unwrap().into();
        rig.call("POST", "worksheets/add", json!({"name": rig.title("data")})).await;
        rig
    }

    fn open(&self) -> Box<dyn Store> {
        Box::new(self.store())
    }

    fn title(&self, tab: &str) -> String {
        format!("test's ({tab}) {}", self.number)
    }

    async fn put(&self, cells: &[Entry]) {
        let sheet = self.sheet(&self.title("data")).await.unwrap();
        self.call("POST", &format!("{sheet}/range(address='A1:L9')/clear"), json!({})).await;
        let end = |line: fn(&Entry) -> u32| cells.iter().map(line).max().unwrap() + 1;
        let area = Area::new(0..end(|it| it.at.row), 0..end(|it| it.at.column));
        let mut rows = vec![vec![Json::Null; area.columns.len()]; area.rows.len()];
        for Entry { at, content, .. } in cells {
            rows[at.row as usize][at.column as usize] = match content {
                Content::Value(Value::Number(number)) => json!(number),
                Content::Value(Value::Text(text)) => json!(format!("'{text}")),
                other => json!(other.to_string()),
            };
        }
        self.call("PATCH", &format!("{sheet}/range(address='{area}')"), json!({"formulas": rows}))
            .await;
    }

    async fn look(&self, title: &str) -> Vec<(Position, Content)> {
        let used = format!("{}/usedRange(valuesOnly=true)", self.sheet(title).await.unwrap());
        let range = self.call("GET", &used, Json::Null).await;
        let area =
            Area::parse(range["address"].as_str().unwrap().rsplit('!').next().unwrap()).unwrap();
        let content = |at: Position| {
            let (row, column) = (at.row - area.rows.start, at.column - area.columns.start);
            let of = |property: &str| &range[property][row as usize][column as usize];
            let moment = || Epoch::Excel1900.moment(of("values").as_f64().unwrap()).unwrap();
            let content = match (of("formulas"), of("numberFormat").as_str().unwrap()) {
                _ if of("valueTypes") == "Empty" => return None,
                (Json::String(text), _) if of("values") != text => Content::Formula(text.clone()),
                (Json::String(text), _) => Content::Value(Value::Text(text.clone())),
                (Json::Bool(flag), _) => Content::Value(Value::Bool(*flag)),
                (_, code) if code.contains('h') => Content::Value(Value::DateTime(moment())),
                (_, code) if code.contains('y') => Content::Value(Value::Date(moment().date())),
                (number, _) => Content::Value(Value::Number(number.as_f64().unwrap())),
            };
            Some((at, content))
        };
        area.positions().filter_map(content).collect()
    }

    async fn close(&self) {
        for tab in ["data", "fields"].iter().filter(|_| LIVE) {
            if let Some(sheet) = self.sheet(&self.title(tab)).await {
                self.call("DELETE", &sheet, Json::Null).await;
            }
        }
    }
}

impl<const LIVE: bool> OneDrive<LIVE> {
    fn store(&self) -> sheet_filler::store::onedrive::OneDrive {
        let mut settings = StoreSettings::new(self.folder.path(), GoogleAccess::None);
        (settings.microsoft, settings.folder) =
            (Some(self.login.clone()), self.folder.path().into());
        Stores::new(settings).onedrive(&self.link).unwrap()
    }

    async fn sheet(&self, title: &str) -> Option<String> {
        let list = self.call("GET", "worksheets", Json::Null).await;
        let id = list["value"].as_array()?.iter().find(|it| it["name"] == title)?["id"].as_str()?;
        Some(format!("worksheets/{}", id.replace('{', "%7B").replace('}', "%7D")))
    }

    async fn call(&self, method: &str, path: &str, body: Json) -> Json {
        let headers =
            json!({"workbook-session-id": self.session, "Content-Type": "application/json"});
        let url = format!("{}/{path}", self.workbook);
        let mut part = json!({"id": "1", "method": method, "url": url, "headers": headers});
        if !body.is_null() {
            part["body"] = body;
        }
        let mut reply =
            self.post("/$batch", json!({"requests": [part]})).await["responses"][0].take();
        assert!(reply["status"].as_u64().unwrap() < 300, "{method} {path}: {reply}");
        reply["body"].take()
    }

    async fn post(&self, path: &str, body: Json) -> Json {
        let request = self.login.graph().unwrap().request(Method::POST, path).json(&body);
        let reply =
            request.bearer_auth(self.login.token(false).await.unwrap()).send().await.unwrap();
        reply.error_for_status().unwrap().json().await.unwrap()
    }
}
