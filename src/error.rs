//! A failure of an operation, as an agent or a person is told of it.

use std::time::Duration;

use serde::Serialize;

use crate::store::StoreError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Serialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: Code,
    /// Names the cause and the next step.
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<RetryHint>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    BackendNotConfigured,
    FieldAlreadyExists,
    FieldNotFound,
    ObjectAlreadyExists,
    ObjectNotFound,
    InvalidArgument,
    RateLimited,
    StorageError,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RetryHint {
    pub retry_after_ms: u64,
}

impl Error {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), details: None }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Code::InvalidArgument, message)
    }

    pub fn storage(message: impl Into<String>) -> Self {
        Self::new(Code::StorageError, message)
    }

    /// The spreadsheet changed under the operation, which may start again.
    pub fn is_outdated(&self) -> bool {
        *self == StoreError::Outdated.into()
    }

    pub fn retry_after(self, wait: Duration) -> Self {
        Self { details: Some(RetryHint { retry_after_ms: wait.as_millis() as u64 }), ..self }
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        let message = error.to_string();
        match error {
            StoreError::NotConfigured(_) => Self::new(Code::BackendNotConfigured, message),
            StoreError::Throttled { retry_after } => {
                Self::new(Code::RateLimited, message).retry_after(retry_after)
            }
            StoreError::Outdated => Self::storage(message).retry_after(Duration::from_secs(2)),
            StoreError::Unavailable(_) => {
                Self::storage(message).retry_after(Duration::from_secs(60))
            }
            StoreError::Missing(_) | StoreError::Failed(_) => Self::storage(message),
        }
    }
}
