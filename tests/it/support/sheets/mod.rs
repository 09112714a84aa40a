//! A strict, stateful fake of the Google Sheets API v4 and its token endpoint, on loopback HTTP.
//!
//! Where Google's behaviour is not known, the fake takes the reading that is harder on a client.
//! It uses nothing else in `tests/`, so that a benchmark can include it by path.
//!
//! ```ignore
//! let sheets = Sheets::start();
//! let sheet = sheets.host(Book::with(&[("data", "name | city \n Acme |")]));
//! sheet.before_next(Kind::Write, |book| book.type_in("B2", "Bergen"));
//! // Point a client at `sheets.url()` and `sheet.id`, with `sheets.service_account()`.
//! assert_eq!(sheet.book().shown("B2"), "Bergen");
//! ```
#![allow(dead_code, unused_imports)] // Each includer uses another part.

mod auth;
mod batch;
mod book;
mod cell;
mod failure;
mod hosted;
mod mask;
mod paste;
mod person;
mod references;
mod render;
mod schema;
mod server;
mod structure;
mod values;

use std::net::TcpListener;
use std::sync::Arc;

use axum::serve::ListenerExt;
use tokio::sync::oneshot;

pub use book::{Book, Sheet};
pub use cell::{Cell, Scalar};
pub use hosted::{Access, Call, Fault, Kind, Spreadsheet, Step};
pub use server::Settings;

/// The address of the service account.
pub const ROBOT: &str = "filler@project.iam.gserviceaccount.example";

/// Serves, on a thread of its own, until it is dropped.
pub struct Sheets {
    service: Arc<server::Service>,
    _stop: oneshot::Sender<()>,
}

impl Sheets {
    pub fn start() -> Self {
        Self::start_with(Settings::default())
    }

    pub fn start_with(settings: Settings) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let service = Arc::new(server::Service::new(url, settings));
        let app = axum::Router::new().fallback(server::handle).with_state(Arc::clone(&service));
        let (stop, stopped) = oneshot::channel();
        let serve = async move {
            let listener = tokio::net::TcpListener::from_std(listener).unwrap();
            let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
            tokio::spawn(axum::serve(listener, app).into_future());
            stopped.await.ok();
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        std::thread::spawn(move || runtime.block_on(serve));
        Self { service, _stop: stop }
    }

    /// The API's origin.
    pub fn url(&self) -> &str {
        &self.service.url
    }

    /// The key file of [`ROBOT`], whose `token_uri` leads here.
    pub fn service_account(&self) -> String {
        auth::key_file(ROBOT, &self.service.token_uri())
    }

    /// A bearer token, as if the user had signed in.
    pub fn token_for(&self, user: &str) -> String {
        self.service.tokens.issue(user)
    }

    pub fn expire_tokens(&self) {
        self.service.tokens.expire();
    }

    /// Adds a spreadsheet that anyone may edit until it is [shared](Spreadsheet::share).
    pub fn host(&self, book: Book) -> Spreadsheet {
        let id: String = std::iter::repeat_with(fastrand::alphanumeric).take(43).collect();
        let spreadsheet = Spreadsheet::new(format!("1{id}"), book);
        let mut all = self.service.spreadsheets.lock().unwrap();
        all.insert(spreadsheet.id.clone(), spreadsheet.clone());
        spreadsheet
    }

    pub fn remove(&self, spreadsheet: &Spreadsheet) {
        self.service.spreadsheets.lock().unwrap().remove(&spreadsheet.id);
    }

    pub fn configure(&self, change: impl FnOnce(&mut Settings)) {
        change(&mut self.service.settings.lock().unwrap());
    }
}
