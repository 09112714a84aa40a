//! What the stores on local files share: safe saving, and running off the async threads.

mod file;

use std::sync::{Arc, Mutex};

use async_trait::async_trait;

use super::{Outcome, Outline, Profile, Result, Selection, Store, StoreError};
use crate::rules::Plan;
use crate::table::{Grid, Page, Tab};
pub use file::{LocalFile, Stamp, next_revision};

/// The blocking half of a local store; the methods mean what those of [`Store`] mean.
/// Each first checks that what it has parsed is still what is on disk.
pub trait Document: Send + 'static {
    const PROFILE: Profile;

    fn outline(&mut self) -> Result<Outline>;
    fn scan(&mut self, tab: &Tab) -> Result<Arc<Grid>>;
    fn read(&mut self, selection: &Selection) -> Result<Page>;
    fn apply(&mut self, plan: &Plan) -> Result<Vec<Outcome>>;
}

pub struct Local<D>(Arc<Mutex<D>>);

impl<D: Document> Local<D> {
    pub fn new(document: D) -> Self {
        Self(Arc::new(Mutex::new(document)))
    }

    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut D) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let broken = || {
            StoreError::Failed("A fault in sheet-filler stopped the work on this file. It is unchanged; please report this.".into())
        };
        let document = Arc::clone(&self.0);
        let task = move || work(&mut *document.lock().map_err(|_| broken())?);
        tokio::task::spawn_blocking(task).await.map_err(|_| broken())?
    }
}

#[async_trait]
impl<D: Document> Store for Local<D> {
    fn profile(&self) -> Profile {
        D::PROFILE
    }

    async fn outline(&self) -> Result<Outline> {
        self.run(D::outline).await
    }

    async fn scan(&self, tab: &Tab) -> Result<Arc<Grid>> {
        let tab = tab.clone();
        self.run(move |document| document.scan(&tab)).await
    }

    async fn read(&self, selections: &[Selection]) -> Result<Vec<Page>> {
        let selections = selections.to_vec();
        self.run(move |document| selections.iter().map(|one| document.read(one)).collect()).await
    }

    async fn apply(&self, plan: &Plan) -> Result<Vec<Outcome>> {
        let plan = plan.clone();
        self.run(move |document| document.apply(&plan)).await
    }
}
