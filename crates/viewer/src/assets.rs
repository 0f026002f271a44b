//! The page's own files.

use std::borrow::Cow;

use axum::extract::Path;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use include_dir::{Dir, include_dir};

static WEB: Dir = include_dir!("$CARGO_MANIFEST_DIR/web");

/// A debug build reads the files from `VESPER_WEB_DIR`, if that is set, so that an edit needs no build.
pub fn text(name: &str) -> Option<Cow<'static, str>> {
    if cfg!(debug_assertions)
        && let Some(folder) = std::env::var_os("VESPER_WEB_DIR")
        && name.split('/').all(|part| !["", ".."].contains(&part))
    {
        return std::fs::read_to_string(std::path::Path::new(&folder).join(name)).ok().map(Cow::Owned);
    }
    WEB.get_file(name)?.contents_utf8().map(Cow::Borrowed)
}

/// The names of all the files.
pub fn names() -> Vec<&'static str> {
    let (mut names, mut folders) = (Vec::new(), vec![&WEB]);
    while let Some(folder) = folders.pop() {
        folders.extend(folder.dirs());
        names.extend(folder.files().filter_map(|file| file.path().to_str()));
    }
    names.sort_unstable();
    names
}

pub async fn index() -> Response {
    file(Path("index.html".to_owned())).await
}

pub async fn file(Path(name): Path<String>) -> Response {
    let kind = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    match text(&name) {
        Some(text) => ([(header::CONTENT_TYPE, kind)], text).into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}
