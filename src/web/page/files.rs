//! The routes behind Files.

use axum::extract::{FromRequest, Multipart, Path, Query, Request};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Json, Router};
use bytes::Bytes;
use serde::Deserialize;
use serde_json::json;

use super::api::{Failure, Reply, Visitor};
use super::uploads::{self, Upload};
use crate::analysis::{Asker, Map, Table, off_thread, to_json};
use crate::error::{Error, Result};

const FIRST_ROWS: usize = 50;
const OVERVIEW_BYTES: usize = 1 << 20;

pub fn routes() -> Router {
    Router::new()
        .route("/api/upload", post(upload))
        .route("/api/datasets", get(list))
        .route("/api/datasets/{name}", get(describe).delete(delete))
        .route("/api/datasets/{name}/file", get(download))
}

#[derive(Deserialize)]
struct Naming {
    name: Option<String>,
    #[serde(default)]
    replace: bool,
}

/// Takes a form with the field `file`, or the file itself as the body.
async fn upload(visitor: Visitor, Query(naming): Query<Naming>, request: Request) -> Reply<Upload> {
    let (sent_name, content) = receive(request).await?;
    let name = naming.name.or(sent_name).ok_or_else(|| {
        Error::invalid("The file has no name. Add ?name=sales.xlsx, or send the form field file.")
    })?;
    Ok(Json(uploads::put(&visitor.office, &name, content, naming.replace).await?))
}

async fn receive(request: Request) -> Result<(Option<String>, Bytes)> {
    fn broken(cause: impl std::fmt::Display) -> Error {
        Error::invalid(format!("The upload cannot be read: {cause}."))
    }
    let kind = request.headers().get(CONTENT_TYPE);
    if !kind.is_some_and(|kind| kind.as_bytes().starts_with(b"multipart/")) {
        return Ok((None, Bytes::from_request(request, &()).await.map_err(broken)?));
    }
    let mut form = Multipart::from_request(request, &()).await.map_err(broken)?;
    while let Some(field) = form.next_field().await.map_err(broken)? {
        if field.name() == Some("file") {
            let name = field.file_name().map(str::to_owned);
            return Ok((name, field.bytes().await.map_err(broken)?));
        }
    }
    Err(broken("the form has no field named file"))
}

async fn list(visitor: Visitor) -> Reply {
    Ok(Json(json!({ "datasets": uploads::list(&visitor.office)? })))
}

/// What `sheet_map` says of the file, with the first rows of each table.
async fn describe(Visitor { office, .. }: Visitor, Path(name): Path<String>) -> Reply {
    let upload = uploads::find(&office, &name)?;
    let shelf = office.library.load(&[upload.path.display().to_string()], Asker::Agent).await?;
    let describe = move || {
        let overview = Map::default().run(&shelf, OVERVIEW_BYTES);
        let tables = shelf.tables().zip(&overview.tables).map(|(table, profile)| {
            let mut described = json!(profile);
            described["first_rows"] = json!(first_rows(table, profile.columns.len()));
            described
        });
        let tables: Vec<_> = tables.collect();
        let remarks: Vec<_> = overview.files.iter().flat_map(|file| &file.remarks).collect();
        let more_tables = shelf.tables().count() - tables.len();
        Ok(
            json!({ "dataset": upload, "tables": tables, "more_tables": more_tables, "remarks": remarks }),
        )
    };
    Ok(Json(off_thread(describe).await?))
}

fn first_rows(table: &Table, columns: usize) -> Vec<Vec<serde_json::Value>> {
    let row = |record| (0..columns).map(|column| to_json(table.raw(record, column))).collect();
    (0..table.rows.len().min(FIRST_ROWS)).map(row).collect()
}

async fn download(
    visitor: Visitor,
    Path(name): Path<String>,
) -> Result<impl IntoResponse, Failure> {
    let content = tokio::fs::read(uploads::find(&visitor.office, &name)?.path).await;
    let content = content.map_err(|error| Error::storage(format!("{name}: {error}.")))?;
    Ok(([(CONTENT_TYPE, "application/octet-stream"), (CONTENT_DISPOSITION, "attachment")], content))
}

async fn delete(visitor: Visitor, Path(name): Path<String>) -> Reply {
    uploads::delete(&visitor.office, &name).await?;
    Ok(Json(json!({ "deleted": name })))
}
