//! Every answer that is not a success: its status, and the message that the page shows.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::json;

use super::limits::MAX_BODY_BYTES;

#[derive(Debug)]
pub enum Refusal {
    ForeignHost,
    ForeignOrigin,
    NoToken,
    NotPaired,
    MayNotTrust,
    /// A paired device is told why its action cannot be begun.
    Unsuitable(String),
    InvalidCode,
    TooLarge,
    TooSlow,
    TooOften,
    Malformed(&'static str),
    NotFound(&'static str),
    Busy(&'static str),
    /// The cause goes to the log and not to the caller, who may be a stranger.
    Failed(anyhow::Error),
}

impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Self {
        Self::Failed(error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let too_large = format!("a request's body may have {MAX_BODY_BYTES} bytes at most");
        let is_revoked = matches!(self, Self::NotPaired);
        let (status, message) = match &self {
            Self::ForeignHost => (
                StatusCode::FORBIDDEN,
                "okaeri does not answer to this host name; set `web.url` in its config to this address",
            ),
            Self::ForeignOrigin => (
                StatusCode::FORBIDDEN,
                "the request comes from another site; behind a proxy, set `web.url` in okaeri's config",
            ),
            Self::NoToken => (
                StatusCode::UNAUTHORIZED,
                "the request came without a token; a proxy has to pass the `Authorization` header on",
            ),
            Self::MayNotTrust => (
                StatusCode::FORBIDDEN,
                "set `web.may_trust = true` in okaeri's config, or run `okaeri trust` on the server",
            ),
            Self::Unsuitable(message) => (StatusCode::CONFLICT, message.as_str()),
            Self::NotPaired => {
                (StatusCode::UNAUTHORIZED, "this device is not paired; run `okaeri web pair`")
            }
            Self::InvalidCode => (
                StatusCode::UNAUTHORIZED,
                "that code is wrong, used or expired; `okaeri web pair` makes another",
            ),
            Self::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, too_large.as_str()),
            Self::TooSlow => (StatusCode::REQUEST_TIMEOUT, "the request did not arrive in time"),
            Self::TooOften => (StatusCode::TOO_MANY_REQUESTS, "too many requests; wait a moment"),
            Self::Malformed(message) => (StatusCode::BAD_REQUEST, *message),
            Self::NotFound(message) => (StatusCode::NOT_FOUND, *message),
            Self::Busy(message) => (StatusCode::CONFLICT, *message),
            Self::Failed(error) => {
                log::warn!("{error:#}");
                (
                    StatusCode::INTERNAL_SERVER_ERROR,
                    "`okaeri web` met an error, which its log names",
                )
            }
        };
        let challenge =
            (status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (status, challenge, Json(json!({"error": message, "revoked": is_revoked}))).into_response()
    }
}
