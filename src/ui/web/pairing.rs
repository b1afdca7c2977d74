//! The two routes that give a device its token.

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::{AppendHeaders, IntoResponse};
use serde::Deserialize;
use serde_json::{Value, json};

use super::devices::Devices;
use super::guards::{bearer_token, blocking};
use super::refusal::Refusal;

const COOKIE: &str = "okaeri-token=";
/// 400 days, the most that a browser allows. With no `Path`, it is sent to `pair/` only.
const COOKIE_RULES: &str = "Max-Age=34560000; Secure; HttpOnly; SameSite=Strict";

pub async fn pair(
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
    let (kind, old_token) = (kind_of_device(&headers), bearer_token(&headers).unwrap_or_default());
    let paired = blocking(move || devices.pair(&code, kind, &old_token)).await?;
    let (device, token) = paired.ok_or(Refusal::InvalidCode)?;
    log::info!("paired {} ({})", device.name, device.id);
    Ok(Json(json!({"token": token})))
}

/// Keeps a copy of the token in a cookie, and gives that to a page that has lost its own. Safari
/// deletes what a page has stored after seven days without a visit, but not a server's cookie.
pub async fn recall(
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
