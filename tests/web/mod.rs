//! `okaeri web`: its guards and its API by plain requests, and its page in Chromium.

mod api;
mod browser;
mod guards;
mod pairing;
