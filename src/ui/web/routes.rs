//! The routes. Two give a device its token. Any other request names a listed session or repository
//! by its id, and carries nothing else.

use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use anyhow::Result;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{AppendHeaders, IntoResponse};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use super::assets;
use super::devices::Devices;
use super::guards::{bearer_token, blocking};
use super::limits::MAX_RUNNING_TASKS;
use super::overview::Overview;
use super::refusal::Refusal;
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

const COOKIE: &str = "okaeri-token=";
/// 400 days, the most that a browser allows. With no `Path`, it is sent to `pair/` only.
const COOKIE_RULES: &str = "Max-Age=34560000; Secure; HttpOnly; SameSite=Strict";

type Shared = State<Arc<Overview>>;
type Answer = Result<Json<Value>, Refusal>;
type Accepted = Result<(StatusCode, Json<Value>), Refusal>;

pub fn router(overview: Arc<Overview>, devices: Devices) -> Router {
    let mut router = Router::new()
        .route("/pair", post(pair).with_state(devices.clone()))
        .route("/pair/recall", post(recall).with_state(devices))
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

async fn pair(State(devices): State<Devices>, headers: HeaderMap, body: Bytes) -> Answer {
    #[derive(Deserialize)]
    struct Pairing {
        code: String,
    }
    let Pairing { code } = serde_json::from_slice(&body)
        .map_err(|_| Refusal::Malformed(r#"the body has to be JSON like {"code": "…"}"#))?;
    let (kind, old_token) = (kind_of_device(&headers), bearer_token(&headers).unwrap_or_default());
    let paired = blocking(move || devices.pair(&code, kind, &old_token)).await?;
    let (device, token) = paired.ok_or(Refusal::InvalidCode)?;
    log::info!("paired {} ({})", device.name, device.id);
    Ok(Json(json!({"token": token})))
}

/// Keeps a copy of the token in a cookie, and gives that to a page that has lost its own. Safari
/// deletes what a page has stored after seven days without a visit, but not a server's cookie.
async fn recall(
    State(devices): State<Devices>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Refusal> {
    let all = |name| headers.get_all(name).iter().filter_map(|value| value.to_str().ok());
    // Over plain HTTP, as on localhost, the cookie would reach whatever listens on another port.
    let is_https = all(header::ORIGIN).any(|origin| origin.starts_with("https://"));
    let mut cookies = all(header::COOKIE).flat_map(|line| line.split(';')).filter(|_| is_https);
    let kept = cookies.find_map(|cookie| cookie.trim().strip_prefix(COOKIE)).map(String::from);
    let token = bearer_token(&headers).or(kept).ok_or(Refusal::NoToken)?;
    let accepted = blocking(move || Ok(devices.accepts(&token)?.then_some(token))).await?;
    let token = accepted.ok_or(Refusal::NotPaired)?;
    let cookie = is_https.then(|| (header::SET_COOKIE, format!("{COOKIE}{token}; {COOKIE_RULES}")));
    Ok((AppendHeaders(cookie), Json(json!({"token": token}))))
}

/// A name for a device that was not given one.
fn kind_of_device(headers: &HeaderMap) -> &'static str {
    let agent = headers.get(header::USER_AGENT).and_then(|value| value.to_str().ok());
    let kinds = ["iPhone", "iPad", "Android", "Mac", "Windows", "Linux"];
    kinds.into_iter().find(|kind| agent.unwrap_or_default().contains(kind)).unwrap_or("device")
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
