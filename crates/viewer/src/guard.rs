//! Who may ask. The page can start programs, and any user or web site can reach a loopback port.

use std::fs;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::extract::{ConnectInfo, Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use rustix::rand::{GetRandomFlags, getrandom};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
                      img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub struct Secrets {
    /// The first segment of every path. A cookie would go to every other port of this host too.
    pub token: String,
    /// Is traded for the token, once, and not by another user, who can read it on the browser's command line.
    pub ticket: String,
    ticket_is_spent: AtomicBool,
}

impl Secrets {
    pub fn draw() -> io::Result<Secrets> {
        Ok(Secrets { token: secret()?, ticket: secret()?, ticket_is_spent: AtomicBool::new(false) })
    }
}

pub fn secret() -> io::Result<String> {
    let mut bytes = [0; 16];
    getrandom(&mut bytes, GetRandomFlags::empty())?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

pub async fn check(
    State(secrets): State<Arc<Secrets>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
    next: Next,
) -> Response {
    let refuse = |reason: &'static str| (StatusCode::FORBIDDEN, reason).into_response();
    let home = || Redirect::to(&format!("/{}/", secrets.token)).into_response();
    let mut segments = request.uri().path().split('/').skip(1);
    let (first, is_bare) = (segments.next().unwrap_or_default(), segments.next().is_none());
    let mut response = match check_headers(request.headers()) {
        Err(reason) => refuse(reason),
        Ok(()) if is_same(first, &secrets.token) && is_bare => home(),
        Ok(()) if is_same(first, &secrets.token) => next.run(request).await,
        Ok(())
            if is_same(first, &secrets.ticket)
                && !is_other_users(peer)
                && !secrets.ticket_is_spent.swap(true, Ordering::Relaxed) =>
        {
            home()
        }
        Ok(()) => refuse("This address lacks the secret token. Open the one that `vesper view` printed.\n"),
    };
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// Any port passes, since a forwarded one may have another number.
fn check_headers(headers: &HeaderMap) -> Result<(), &'static str> {
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let name =
        host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    if !["127.0.0.1", "localhost", "[::1]"].contains(&name) {
        return Err("The viewer answers only to the host names 127.0.0.1 and localhost.\n");
    }
    if headers.get_all(header::ORIGIN).iter().any(|origin| *origin != format!("http://{host}")) {
        return Err("The viewer answers only to its own page.\n");
    }
    Ok(())
}

/// A relay, such as a container's or that of WSL, is root's or has no socket here.
fn is_other_users(peer: SocketAddr) -> bool {
    let SocketAddr::V4(peer) = peer else { return true };
    // An IPv6 socket lists it as the end of a mapped address.
    let listed = format!("{:08X}:{:04X}", u32::from_ne_bytes(peer.ip().octets()), peer.port());
    let trusted = ["0".to_owned(), vesper_kernel::users::current().to_string()];
    let is_foreign = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, local, _, _, _, _, _, user, ..] => {
            local.ends_with(&listed) && trusted.iter().all(|it| it != user)
        }
        _ => false,
    };
    let mut tables = ["/proc/net/tcp", "/proc/net/tcp6"].into_iter().flat_map(fs::read_to_string);
    tables.any(|table| table.lines().any(is_foreign))
}

/// Takes as long wherever the two differ.
fn is_same(given: &str, secret: &str) -> bool {
    given.len() == secret.len() && given.bytes().zip(secret.bytes()).fold(0, |all, (a, b)| all | (a ^ b)) == 0
}
