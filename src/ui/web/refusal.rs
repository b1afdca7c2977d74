//! Every answer that is not a success: its status, and the message that the page shows.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use derive_more::{Display, From};
use serde_json::json;

use super::limits::MAX_BODY_BYTES;

#[derive(Debug, Display, From)]
pub enum Refusal {
    #[display(
        "okaeri does not answer to this host name; set `web.url` in its config to this address"
    )]
    ForeignHost,
    #[display(
        "the request comes from another site; behind a proxy, set `web.url` in okaeri's config"
    )]
    ForeignOrigin,
    #[display(
        "the request came without a token; a proxy has to pass the `Authorization` header on"
    )]
    NoToken,
    #[display("this device is not paired; run `okaeri web pair`")]
    NotPaired,
    #[display("set `web.may_trust = true` in okaeri's config, or run `okaeri trust` on the server")]
    MayNotTrust,
    /// A paired device is told why its action cannot be begun.
    Unsuitable(String),
    #[display("that code is wrong, used or expired; `okaeri web pair` makes another")]
    InvalidCode,
    #[display("a request's body may have {MAX_BODY_BYTES} bytes at most")]
    TooLarge,
    #[display("the request did not arrive in time")]
    TooSlow,
    #[display("too many requests; wait a moment")]
    TooOften,
    Malformed(&'static str),
    NotFound(&'static str),
    Busy(&'static str),
    /// The cause goes to the log and not to the caller, who may be a stranger.
    #[display("`okaeri web` met an error, which its log names")]
    #[from]
    Failed(anyhow::Error),
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match &self {
            Self::ForeignHost | Self::ForeignOrigin | Self::MayNotTrust => StatusCode::FORBIDDEN,
            Self::NoToken | Self::NotPaired | Self::InvalidCode => StatusCode::UNAUTHORIZED,
            Self::Unsuitable(_) | Self::Busy(_) => StatusCode::CONFLICT,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::TooSlow => StatusCode::REQUEST_TIMEOUT,
            Self::TooOften => StatusCode::TOO_MANY_REQUESTS,
            Self::Malformed(_) => StatusCode::BAD_REQUEST,
            Self::NotFound(_) => StatusCode::NOT_FOUND,
            Self::Failed(error) => {
                log::warn!("{error:#}");
                StatusCode::INTERNAL_SERVER_ERROR
            }
        };
        let body = json!({"error": self.to_string(), "revoked": matches!(self, Self::NotPaired)});
        let challenge =
            (status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (status, challenge, Json(body)).into_response()
    }
}
