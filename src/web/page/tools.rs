//! The routes behind Tools. A tool is tested with an agent's reach, as it will be run.

use axum::extract::Path;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::json;

use super::api::{Reply, Visitor};
use crate::analysis::saved::{Arguments, Definition, Edit, Output};

pub fn routes() -> Router {
    Router::new()
        .route("/api/tools", get(list).post(create))
        .route("/api/tools/{name}", get(show).put(edit).delete(delete))
        .route("/api/tools/{name}/test", post(run))
        .route("/api/draft", post(run_draft))
}

async fn list(Visitor { office, .. }: Visitor) -> Reply {
    let (built_in, saved) = (crate::mcp::catalogue(&office.options), office.saved_tools().list()?);
    Ok(Json(json!({ "built_in": built_in, "saved": saved })))
}

async fn create(visitor: Visitor, Json(tool): Json<Definition>) -> Reply<Definition> {
    Ok(Json(visitor.office.saved_tools().save(tool).await?))
}

async fn show(visitor: Visitor, Path(name): Path<String>) -> Reply<Definition> {
    Ok(Json(visitor.office.saved_tools().get(&name)?))
}

async fn edit(
    visitor: Visitor,
    Path(name): Path<String>,
    Json(mut parts): Json<Arguments>,
) -> Reply<Definition> {
    parts.insert("name".to_owned(), name.into());
    let edit: Edit = serde_json::from_value(parts.into())
        .map_err(|error| crate::error::Error::invalid(format!("Invalid tool: {error}.")))?;
    Ok(Json(visitor.office.saved_tools().edit(edit).await?))
}

async fn delete(visitor: Visitor, Path(name): Path<String>) -> Reply {
    Ok(Json(json!({ "deleted": visitor.office.saved_tools().delete(&name)? })))
}

async fn run(
    visitor: Visitor,
    Path(name): Path<String>,
    arguments: Option<Json<Arguments>>,
) -> Reply<Output> {
    let (tools, Json(arguments)) = (visitor.office.saved_tools(), arguments.unwrap_or_default());
    Ok(Json(tools.run(tools.get(&name)?, &arguments).await?))
}

#[derive(Deserialize)]
struct Trial {
    draft: Definition,
    #[serde(default)]
    arguments: Arguments,
}

async fn run_draft(visitor: Visitor, Json(trial): Json<Trial>) -> Reply<Output> {
    Ok(Json(visitor.office.saved_tools().run(trial.draft, &trial.arguments).await?))
}
