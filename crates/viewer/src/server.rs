use std::future::IntoFuture;
use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::Arc;

use axum::routing::get;
use axum::{Router, middleware};

use crate::guard::{self, Secrets};
use crate::{Profiles, assets};

pub struct Server {
    listener: TcpListener,
    port: u16,
    secrets: Arc<Secrets>,
}

impl Server {
    /// Port 0 stands for any free one.
    pub fn bind(port: u16) -> io::Result<Server> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        listener.set_nonblocking(true)?;
        Ok(Server { port: listener.local_addr()?.port(), listener, secrets: Arc::new(Secrets::draw()?) })
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Whoever has this address can use the page.
    pub fn address(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.secrets.token)
    }

    /// Leads this user to the page once, so it is safe on a command line.
    pub fn address_for_one_use(&self) -> String {
        format!("http://127.0.0.1:{}/{}", self.port, self.secrets.ticket)
    }

    /// Serves the page, the profiles and `more` routes until `stop` is ready.
    pub fn run(self, profiles: &Profiles, more: Router, stop: impl Future<Output = ()>) -> io::Result<()> {
        let home = format!("/{}", self.secrets.token);
        let routes = Router::new().route("/{*file}", get(assets::file)).merge(profiles.routes()).merge(more);
        let app = Router::new()
            .route(&format!("{home}/"), get(assets::index))
            .nest(&home, routes)
            .layer(middleware::from_fn_with_state(self.secrets, guard::check));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let served = runtime.block_on(async {
            let listener = tokio::net::TcpListener::from_std(self.listener)?;
            let app = app.into_make_service_with_connect_info::<SocketAddr>();
            tokio::spawn(axum::serve(listener, app).into_future());
            stop.await;
            Ok(())
        });
        runtime.shutdown_background();
        served
    }
}
