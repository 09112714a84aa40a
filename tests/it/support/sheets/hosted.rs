//! One spreadsheet on the server: who may use it, what befalls its requests, and their log.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::Value as Json;
use tokio::sync::Notify;

use super::batch;
use super::book::Book;

/// A handle, cheap to clone.
#[derive(Clone)]
pub struct Spreadsheet {
    pub id: String,
    hosted: Arc<Mutex<Hosted>>,
    pub(super) stall: Arc<Notify>,
}

/// The two quotas.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Read,
    Write,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Access {
    View,
    Edit,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub kind: Kind,
    /// What follows the spreadsheet's id in the path, such as `:batchUpdate`.
    pub endpoint: String,
    pub user: String,
    pub body: Arc<Json>,
    pub fault: Option<Fault>,
    /// Zero if no reply was completed.
    pub status: u16,
    /// The message of a refusal.
    pub refusal: Option<String>,
    /// The address and the body.
    pub request_bytes: usize,
    /// The body, after compression.
    pub reply_bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// A 429 that names a window ending in so many seconds.
    Throttle(i64),
    /// A 5xx, with nothing done.
    FailBefore(u16),
    /// A 5xx, although the request was carried out.
    FailAfter(u16),
    /// A proxy's HTML page with this status, with nothing done.
    NotJson(u16),
    /// The connection breaks, with nothing done.
    DropRequest,
    /// The connection breaks, although the request was carried out.
    DropReply,
    /// The connection breaks, and the batch arrives after so many further requests.
    Late(u32),
    /// The request is carried out and never answered. See [`Spreadsheet::stalled`].
    Stall,
}

pub type Action = Box<dyn FnOnce(&mut Book) + Send>;
type Hook = Box<dyn FnMut(&Call, &mut Book) -> Step + Send>;

/// What happens around one request. The default is nothing.
#[derive(Default)]
pub struct Step {
    pub before: Option<Action>,
    pub fault: Option<Fault>,
    pub after: Option<Action>,
    /// The request is carried out, but answered as if the spreadsheet had been this one.
    pub pretend: Option<Book>,
}

impl Step {
    pub fn before(action: impl FnOnce(&mut Book) + Send + 'static) -> Self {
        Self { before: Some(Box::new(action)), ..Self::default() }
    }

    pub fn after(action: impl FnOnce(&mut Book) + Send + 'static) -> Self {
        Self { after: Some(Box::new(action)), ..Self::default() }
    }

    pub fn and(self, fault: Fault) -> Self {
        Self { fault: Some(fault), ..self }
    }
}

pub(super) struct Hosted {
    pub book: Book,
    pub calls: Vec<Call>,
    /// Batches still on their way, each with the number of requests that will overtake it.
    pub late: Vec<(u32, Call)>,
    shared: Option<HashMap<String, Access>>,
    steps: HashMap<Kind, VecDeque<Step>>,
    hook: Option<Hook>,
}

impl Spreadsheet {
    pub(super) fn new(id: String, book: Book) -> Self {
        let (calls, late, steps) = Default::default();
        let hosted = Hosted { book, calls, late, steps, shared: None, hook: None };
        Self { id, hosted: Arc::new(Mutex::new(hosted)), stall: Arc::default() }
    }

    /// A snapshot.
    pub fn book(&self) -> Book {
        self.lock().book.clone()
    }

    /// Acts as a person, now.
    pub fn edit<T>(&self, action: impl FnOnce(&mut Book) -> T) -> T {
        action(&mut self.lock().book)
    }

    /// From now on, only those it was shared with have access.
    pub fn share(&self, user: &str, access: Access) {
        self.lock().shared.get_or_insert_default().insert(user.to_owned(), access);
    }

    pub fn unshare(&self, user: &str) {
        self.lock().shared.get_or_insert_default().remove(user);
    }

    /// Queues a step. Each request takes one from the queue of its kind.
    pub fn on_next(&self, kind: Kind, step: Step) {
        self.lock().steps.entry(kind).or_default().push_back(step);
    }

    pub fn before_next(&self, kind: Kind, action: impl FnOnce(&mut Book) + Send + 'static) {
        self.on_next(kind, Step::before(action));
    }

    pub fn fail_next(&self, kind: Kind, fault: Fault) {
        self.on_next(kind, Step::default().and(fault));
    }

    /// Decides for each request that finds no step queued, and may change the book before it.
    pub fn on_every(&self, hook: impl FnMut(&Call, &mut Book) -> Step + Send + 'static) {
        self.lock().hook = Some(Box::new(hook));
    }

    /// Drops the hook and the queued steps.
    pub fn calm(&self) {
        let mut hosted = self.lock();
        hosted.steps.clear();
        hosted.hook = None;
    }

    /// Has every [late](Fault::Late) batch arrive now.
    pub fn deliver_late(&self) {
        self.lock().deliver_late(u32::MAX);
    }

    /// Waits until a request has met [`Fault::Stall`].
    pub async fn stalled(&self) {
        self.stall.notified().await;
    }

    /// The calls since the log was last taken.
    pub fn take_calls(&self) -> Vec<Call> {
        std::mem::take(&mut self.lock().calls)
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Hosted> {
        self.hosted.lock().unwrap()
    }
}

impl Hosted {
    pub fn admits(&self, call: &Call) -> bool {
        let needed = if call.kind == Kind::Write { Access::Edit } else { Access::View };
        self.shared.as_ref().is_none_or(|shared| shared.get(&call.user) >= Some(&needed))
    }

    pub fn step_for(&mut self, call: &Call) -> Step {
        let queued = self.steps.get_mut(&call.kind).and_then(VecDeque::pop_front);
        queued.or_else(|| Some(self.hook.as_mut()?(call, &mut self.book))).unwrap_or_default()
    }

    pub fn deliver_late(&mut self, requests_passed: u32) {
        for (left, call) in std::mem::take(&mut self.late) {
            if let Some(left) = left.checked_sub(requests_passed) {
                self.late.push((left, call));
            } else if let Ok((book, _)) = batch::run(&self.book, &call.body, &call.user) {
                self.book = book;
            }
        }
    }
}
