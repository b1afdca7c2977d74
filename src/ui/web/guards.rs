//! What every request has to pass before it reaches a route, and the headers on every answer.

use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, Method, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::devices::Devices;
use super::limits::{ACTION_RATE, MAX_BODY_BYTES, Paired, READ_RATE, READ_TIMEOUT};
use super::refusal::Refusal;
use super::site::Site;

/// How soon a request that waits learns that its device has been revoked.
const REVOKE_INTERVAL: Duration = Duration::from_millis(500);

const HEADERS: [(&str, &str); 8] = [
    // By this the page tells okaeri's answers from a proxy's.
    ("x-okaeri", "1"),
    // The hash is that of the script in `index.html`.
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self' 'sha256-c/Yd0ciIguIz9Y4a3i0wsk6Cgyg//hxcS/B9VvcYLB4='; \
         style-src 'self'; img-src 'self'; \
         connect-src 'self'; manifest-src 'self'; base-uri 'none'; form-action 'none'; \
         frame-ancestors 'none'",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    // With `no-referrer`, a browser may send its own page's origin as `null`.
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
];

pub struct Guards {
    pub site: Site,
    pub devices: Devices,
}

/// The middleware around all routes, those that do not exist included.
pub async fn guard(State(guards): State<Arc<Guards>>, request: Request, next: Next) -> Response {
    (HEADERS, guards.pass(request, next).await).into_response()
}

impl Guards {
    async fn pass(&self, request: Request, next: Next) -> Result<Response, Refusal> {
        let (head, body) = request.into_parts();
        let (is_api, is_post) = (head.uri.path().starts_with("/api/"), head.method == Method::POST);
        // The page's own files are no secret, and the page has to load in order to name a mistake.
        self.check_site(&head.headers, is_api || is_post)?;
        let token = bearer_token(&head.headers);
        if is_api {
            self.ensure_paired(&token).await?;
            head.extensions.get().into_iter().for_each(Paired::set);
            let rate = if is_post { &ACTION_RATE } else { &READ_RATE };
            rate.allows(Instant::now()).then_some(()).ok_or(Refusal::TooOften)?;
        }

        let body = read(body).await?;
        if is_api && !body.is_empty() {
            return Err(Refusal::Malformed("this request takes no body"));
        }
        let response = next.run(Request::from_parts(head, body.into()));
        if !is_api {
            return Ok(response.await);
        }
        // The device may be revoked while its request waits for a change.
        let mut response = pin!(response);
        loop {
            let answer = tokio::time::timeout(REVOKE_INTERVAL, &mut response).await;
            self.ensure_paired(&token).await?;
            if let Ok(answer) = answer {
                return Ok(answer);
            }
        }
    }

    fn check_site(&self, headers: &HeaderMap, origin_too: bool) -> Result<(), Refusal> {
        let all = |name| headers.get_all(name).iter().map(|value| value.to_str().unwrap_or(""));
        let host = match all(header::HOST).collect::<Vec<_>>()[..] {
            [host] if self.site.has_host(host) => host,
            _ => return Err(Refusal::ForeignHost),
        };
        if origin_too && !all(header::ORIGIN).all(|origin| self.site.has_origin(origin, host)) {
            return Err(Refusal::ForeignOrigin);
        }
        Ok(())
    }

    async fn ensure_paired(&self, token: &Option<String>) -> Result<(), Refusal> {
        let (devices, token) = (self.devices.clone(), token.clone().ok_or(Refusal::NoToken)?);
        blocking(move || devices.accepts(&token)).await?.then_some(()).ok_or(Refusal::NotPaired)
    }
}

/// Keeps work on files off the one thread that serves connections.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await?
}

pub fn bearer_token(headers: &HeaderMap) -> Option<String> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim().to_owned())
}

/// Reads a body. One that is announced as too large is refused before it is sent.
async fn read(body: Body) -> Result<axum::body::Bytes, Refusal> {
    if body.size_hint().lower() > MAX_BODY_BYTES as u64 {
        return Err(Refusal::TooLarge);
    }
    let read = tokio::time::timeout(READ_TIMEOUT, axum::body::to_bytes(body, MAX_BODY_BYTES)).await;
    read.map_err(|_| Refusal::TooSlow)?.map_err(|_| Refusal::TooLarge)
}
