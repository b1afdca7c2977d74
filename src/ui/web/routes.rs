//! The routes. A request names a listed session or repository by its id, and carries nothing else.

use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use anyhow::Result;
use axum::extract::{Path, State};
use axum::http::{StatusCode, Uri, header};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use super::devices::Devices;
use super::guards::blocking;
use super::limits::MAX_RUNNING_TASKS;
use super::overview::Overview;
use super::refusal::Refusal;
use super::{assets, pairing};
use crate::context::Context;
use crate::format::key;
use crate::model::SessionId;
use crate::ops::peek::{self, Turn};
use crate::remote::ssh::{Connection, GREETING_LIMIT};
use crate::remote::wire::Call;
use crate::ui::dashboard::action::{Request, SessionRequest};
use crate::ui::dashboard::entry::Action;
use crate::ui::dashboard::repositories::{self, Repository};
use crate::ui::dashboard::{feed, markdown, question};
use crate::ui::hosts;

type Shared = State<Arc<Overview>>;
type Answer = Result<Json<Value>, Refusal>;
type Accepted = Result<(StatusCode, Json<Value>), Refusal>;

pub fn router(overview: Arc<Overview>, devices: Devices) -> Router {
    let mut router = Router::new()
        .route("/pair", post(pairing::pair).with_state(devices.clone()))
        .route("/pair/recall", post(pairing::recall).with_state(devices))
        .route("/api/sessions", get(list_sessions))
        .route("/api/sessions/{id}/{action}", post(act))
        .route("/api/turns/{id}", get(list_turns))
        .route("/api/tasks/{id}/dismiss", post(dismiss_verdict))
        .route("/api/repositories", get(list_repositories))
        .route("/api/repositories/{id}/start", post(start))
        .fallback(async || Refusal::NotFound("there is nothing at this address"));
    for &(path, content_type, content) in assets::FILES {
        let file = move || async move { ([(header::CONTENT_TYPE, content_type)], content) };
        router = router.route(path, get(file));
    }
    router.with_state(overview)
}

fn parameter<T: std::str::FromStr>(uri: &Uri, name: &str) -> Option<T> {
    uri.query()?.strip_prefix(name)?.strip_prefix('=')?.parse().ok()
}

/// With `?after=VERSION`, it waits for a change first.
async fn list_sessions(State(overview): Shared, uri: Uri) -> Answer {
    let answer = overview.newer_than(parameter(&uri, "after")).await;
    answer.map(Json).ok_or(Refusal::Busy("listing the sessions is taking long"))
}

/// The last turn of a session, or with `?count=N` that many.
async fn list_turns(Path(id): Path<String>, uri: Uri) -> Answer {
    let count = parameter(&uri, "count").unwrap_or(1).max(1);
    let read = move || {
        let context = Context::open()?;
        let elsewhere = hosts::split(&context.config, &id).filter(|_| context.config.web.hosts);
        let turns: Vec<Turn> = match elsewhere {
            Some((host, id)) => Connection::call(host, Call::Turns, &(id, count), GREETING_LIMIT)?,
            None => peek::turns_of(&context, &id.as_str().into(), count)?,
        };
        let describe = |Turn { prompt, answer }| json!({"prompt": prompt, "parts": answer.as_deref().map(markdown::parse), "answer": answer});
        Ok(json!({"turns": Vec::from_iter(turns.into_iter().map(describe))}))
    };
    blocking(read).await.map(Json).map_err(unsuitable)
}

/// Answers with a question if there is one now, unless `?agreed=KEY` is a yes to that very one.
async fn act(
    State(overview): Shared,
    Path((id, word)): Path<(String, String)>,
    uri: Uri,
) -> Accepted {
    let action = serde_json::from_value(word.into())
        .or(Err(Refusal::NotFound("there is no such action")))?;
    let id = SessionId::from(id.as_str());
    let wanted = id.clone();
    let name = blocking(move || feed::label_of(&wanted)).await?;
    let name =
        name.ok_or(Refusal::NotFound("no session has this id; it may have been forgotten"))?;
    if action == Action::Trust && !blocking(|| Ok(Context::open()?.config.web.may_trust)).await? {
        return Err(Refusal::MayNotTrust);
    }
    let wanted = id.clone();
    let agreed = blocking(move || question::before(action, &wanted)).await.map_err(unsuitable)?;
    if let Some(open) =
        agreed.as_ref().filter(|open| parameter(&uri, "agreed").as_ref() != Some(&open.key))
    {
        return Ok((StatusCode::OK, Json(json!({"question": open}))));
    }
    begin(overview, &id.to_string(), Request::Session(SessionRequest { action, id, name, agreed }))
}

fn unsuitable(error: anyhow::Error) -> Refusal {
    Refusal::Unsuitable(format!("{error:#}"))
}

async fn dismiss_verdict(State(overview): Shared, Path(id): Path<String>) -> Json<Value> {
    overview.edit_tasks(|tasks| tasks.dismiss(&id));
    Json(json!({}))
}

fn git_repositories() -> Result<Vec<Repository>> {
    let mut all = repositories::list()?;
    all.retain(|repository| repository.path.join(".git").exists());
    Ok(all)
}

async fn list_repositories() -> Answer {
    let list = || {
        let all = git_repositories()?;
        let describe = |(repository, untrusted): (&Repository, bool)| {
            let Repository { name, directory, .. } = repository;
            json!({"id": repository_id(repository), "name": name, "directory": directory, "untrusted": untrusted})
        };
        Ok(Vec::from_iter(all.iter().zip(repositories::untrusted(&all)?).map(describe)))
    };
    Ok(Json(json!({"repositories": blocking(list).await.map_err(unsuitable)?})))
}

async fn start(State(overview): Shared, Path(id): Path<String>) -> Accepted {
    let all = blocking(git_repositories).await?;
    let found = all.into_iter().find(|repository| repository_id(repository) == id);
    let repository = found.ok_or(Refusal::NotFound("no repository under `roots` has this id"))?;
    begin(overview, &id, Request::Start(repository))
}

fn repository_id(repository: &Repository) -> String {
    key(repository.path.as_os_str().as_bytes())
}

/// Answers at once; the verdict comes with a later overview.
fn begin(overview: Arc<Overview>, target: &str, request: Request) -> Accepted {
    static TURNS: Semaphore = Semaphore::const_new(MAX_RUNNING_TASKS);
    let task = overview.edit_tasks(|tasks| tasks.begin(target, &request))?;
    let (id, runtime) = (task.id.clone(), tokio::runtime::Handle::current());
    std::thread::spawn(move || {
        let _turn = runtime.block_on(TURNS.acquire());
        let verdict = request.run();
        log::info!("{}", verdict.text);
        overview.edit_tasks(|tasks| tasks.finish(&id, verdict));
    });
    Ok((StatusCode::ACCEPTED, Json(json!(task))))
}
