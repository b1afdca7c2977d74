//! `okaeri web`: its guards and its API by plain requests, and its page in Chromium.

mod api;
mod guards;
mod page;
mod pairing;
