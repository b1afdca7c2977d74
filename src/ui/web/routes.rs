//! The routes. A request names a listed session or repository by its id, and carries nothing else.

use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use anyhow::Result;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::assets;
use super::devices::{self, Devices};
use super::overview::Overview;
use super::refusal::Refusal;
use super::tasks::Task;
use crate::model::SessionId;
use crate::ui::dashboard::action::Request;
use crate::ui::dashboard::entry::Action;
use crate::ui::dashboard::feed;
use crate::ui::dashboard::repositories::{self, Repository};

type Shared = State<Arc<Overview>>;
type Accepted = Result<(StatusCode, Json<Task>), Refusal>;

pub fn router(overview: Arc<Overview>, devices: Devices) -> Router {
    let mut router = Router::new()
        .route("/pair", post(pair).with_state(devices))
        .route("/api/sessions", get(list_sessions))
        .route("/api/sessions/{id}/{action}", post(act))
        .route("/api/repositories", get(list_repositories))
        .route("/api/repositories/{id}/start", post(start))
        .fallback(async || Refusal::NotFound("there is nothing at this address"));
    for &(path, content_type, content) in assets::FILES {
        let file = move || async move { ([(header::CONTENT_TYPE, content_type)], content) };
        router = router.route(path, get(file));
    }
    router.with_state(overview)
}

async fn pair(
    State(devices): State<Devices>,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Json<Value>, Refusal> {
    #[derive(Deserialize)]
    struct Pairing {
        code: String,
    }
    let Pairing { code } = serde_json::from_slice(&body)
        .map_err(|_| Refusal::Malformed(r#"the body has to be JSON like {"code": "…"}"#))?;
    let name = kind_of_device(&headers);
    let paired = blocking(move || devices.pair(&code, name)).await?;
    let (device, token) = paired.ok_or(Refusal::InvalidCode)?;
    log::info!("paired {} ({})", device.name, device.id);
    Ok(Json(json!({"token": token})))
}

/// A name for a device that was not given one.
fn kind_of_device(headers: &HeaderMap) -> &'static str {
    let agent = headers.get(header::USER_AGENT).and_then(|value| value.to_str().ok());
    let kinds = ["iPhone", "iPad", "Android", "Mac", "Windows", "Linux"];
    kinds.into_iter().find(|kind| agent.unwrap_or_default().contains(kind)).unwrap_or("device")
}

/// With `?after=VERSION`, it waits for a change first.
async fn list_sessions(State(overview): Shared, uri: Uri) -> Result<Json<Value>, Refusal> {
    let known = uri.query().and_then(|query| query.strip_prefix("after=")?.parse().ok());
    let answer = overview.newer_than(known).await;
    answer.map(Json).ok_or(Refusal::Busy("listing the sessions is taking long"))
}

async fn act(State(overview): Shared, Path((id, word)): Path<(String, String)>) -> Accepted {
    let action = Action::named(&word).ok_or(Refusal::NotFound("there is no such action"))?;
    let wanted = SessionId::from(id.as_str());
    let name = blocking(move || feed::label_of(&wanted)).await?;
    let name =
        name.ok_or(Refusal::NotFound("no session has this id; it may have been forgotten"))?;
    begin(overview, &id, Request::Session { action, id: id.as_str().into(), name })
}

async fn list_repositories() -> Result<Json<Value>, Refusal> {
    let describe = |repository: &Repository| {
        let Repository { name, directory, .. } = repository;
        json!({"id": repository_id(repository), "name": name, "directory": directory})
    };
    let all: Vec<_> = blocking(repositories::list).await?.iter().map(describe).collect();
    Ok(Json(json!({"repositories": all})))
}

async fn start(State(overview): Shared, Path(id): Path<String>) -> Accepted {
    let all = blocking(repositories::list).await?;
    let found = all.into_iter().find(|repository| repository_id(repository) == id);
    let repository = found.ok_or(Refusal::NotFound("no repository under `roots` has this id"))?;
    begin(overview, &id, Request::Start(repository))
}

fn repository_id(repository: &Repository) -> String {
    devices::sha256(repository.path.as_os_str().as_bytes())[..16].into()
}

/// Answers at once; the verdict comes with a later overview.
fn begin(overview: Arc<Overview>, target: &str, request: Request) -> Accepted {
    let task = overview.edit_tasks(|tasks| tasks.begin(target, &request))?;
    let id = task.id.clone();
    std::thread::spawn(move || {
        let verdict = request.run();
        log::info!("{}", verdict.text);
        overview.edit_tasks(|tasks| tasks.finish(&id, verdict));
    });
    Ok((StatusCode::ACCEPTED, Json(task)))
}

/// Keeps work on files off the one thread that serves connections.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await?
}
