//! The page's files, which are built into the binary.

const SCRIPT: &str = "text/javascript; charset=utf-8";

macro_rules! file_at {
    ($name:literal, $content_type:expr) => {
        (concat!("/", $name), $content_type, include_bytes!(concat!("page/", $name)))
    };
}

/// Each one's path, content type and content. `page/worker.js` lists those that a browser keeps.
pub const FILES: &[(&str, &str, &[u8])] = &[
    ("/", "text/html; charset=utf-8", include_bytes!("page/index.html")),
    file_at!("style.css", "text/css; charset=utf-8"),
    file_at!("icon.png", "image/png"),
    file_at!("icon.svg", "image/svg+xml"),
    file_at!("manifest.webmanifest", "application/manifest+json"),
    file_at!("actions.js", SCRIPT),
    file_at!("api.js", SCRIPT),
    file_at!("app.js", SCRIPT),
    file_at!("card.js", SCRIPT),
    file_at!("connection.js", SCRIPT),
    file_at!("dialogs.js", SCRIPT),
    file_at!("dom.js", SCRIPT),
    file_at!("machine.js", SCRIPT),
    file_at!("markdown.js", SCRIPT),
    file_at!("page.js", SCRIPT),
    file_at!("reader.js", SCRIPT),
    file_at!("state.js", SCRIPT),
    file_at!("still.js", SCRIPT),
    file_at!("tasks.js", SCRIPT),
    file_at!("worker.js", SCRIPT),
];
