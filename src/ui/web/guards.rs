//! What every request has to pass before it reaches a route, and the headers on every answer.

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::devices::Devices;
use super::limits::{MAX_BODY_BYTES, READ_TIMEOUT, Rate, Rates};
use super::refusal::Refusal;
use super::site::Site;

const HEADERS: [(&str, &str); 7] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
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
    pub rates: Rates,
}

/// The middleware around all routes, those that do not exist included.
pub async fn guard(State(guards): State<Arc<Guards>>, request: Request, next: Next) -> Response {
    let mut response = guards.pass(request, next).await.into_response();
    for (name, value) in HEADERS {
        let (name, value) = (HeaderName::from_static(name), HeaderValue::from_static(value));
        response.headers_mut().insert(name, value);
    }
    response
}

impl Guards {
    async fn pass(&self, request: Request, next: Next) -> Result<Response, Refusal> {
        let (head, body) = request.into_parts();
        self.check_site(&head.headers)?;
        let is_api = head.uri.path().starts_with("/api/");
        let is_post = head.method == Method::POST;
        let token = bearer_token(&head.headers);
        if is_api {
            if !self.accepts(token.clone()).await? {
                count(&self.rates.unpaired)?;
                return Err(Refusal::NotPaired);
            }
            count(if is_post { &self.rates.actions } else { &self.rates.paired })?;
        } else if is_post {
            count(&self.rates.pairing)?;
        }

        let body = read(body).await?;
        if is_api && !body.is_empty() {
            return Err(Refusal::Malformed("this request takes no body"));
        }
        let response = next.run(Request::from_parts(head, body.into())).await;
        // The device may have been revoked while its request waited for a change.
        if is_api && !self.accepts(token).await? {
            return Err(Refusal::NotPaired);
        }
        Ok(response)
    }

    fn check_site(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let all = |name| headers.get_all(name).iter().map(|value| value.to_str().unwrap_or(""));
        let host = match all(header::HOST).collect::<Vec<_>>()[..] {
            [host] if self.site.has_host(host) => host,
            _ => return Err(Refusal::ForeignHost),
        };
        if !all(header::ORIGIN).all(|origin| self.site.has_origin(origin, host)) {
            return Err(Refusal::ForeignOrigin);
        }
        Ok(())
    }

    async fn accepts(&self, token: Option<String>) -> Result<bool> {
        let Some(token) = token else {
            return Ok(false);
        };
        let devices = self.devices.clone();
        tokio::task::spawn_blocking(move || devices.accepts(&token)).await?
    }
}

fn bearer_token(headers: &HeaderMap) -> Option<String> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim().to_owned())
}

fn count(rate: &Rate) -> Result<(), Refusal> {
    if rate.allows(Instant::now()) { Ok(()) } else { Err(Refusal::TooOften) }
}

/// Reads a body. One that is announced as too large is refused before it is sent.
async fn read(body: Body) -> Result<axum::body::Bytes, Refusal> {
    if body.size_hint().lower() > MAX_BODY_BYTES as u64 {
        return Err(Refusal::TooLarge);
    }
    match tokio::time::timeout(READ_TIMEOUT, axum::body::to_bytes(body, MAX_BODY_BYTES)).await {
        Ok(read) => read.map_err(|_| Refusal::TooLarge),
        Err(_) => Err(Refusal::TooSlow),
    }
}
