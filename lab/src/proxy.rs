//! A real nginx in front of `okaeri web`, on loopback.

use std::net::{TcpListener, TcpStream};

use crate::web::WebServer;
use crate::{Job, Sandbox, programs, wait_until};

pub struct Proxy {
    /// Like `https://127.0.0.1:40000`.
    pub origin: String,
    _job: Job,
}

impl Proxy {
    /// Finds a port for a proxy, whose origin may have to be configured before it is started.
    pub fn free_origin(scheme: &str) -> String {
        format!("{scheme}://{}", TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap())
    }

    /// Starts one with these `location` blocks. For HTTPS it makes a certificate of its own.
    pub fn start(sandbox: &Sandbox, origin: &str, locations: &str) -> Self {
        let (scheme, address) = origin.split_once("://").unwrap();
        let directory = sandbox.path("nginx");
        let tls = if scheme == "https" {
            "ssl; ssl_certificate cert; ssl_certificate_key key"
        } else {
            ""
        };
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path tmp;"))
            .concat();
        let config = format!(
            "daemon off; master_process off; user root; pid pid; events {{}} \
             http {{ access_log access.log; {temporary} server {{ listen {address} {tls}; {locations} }} }}"
        );
        sandbox.write("nginx/config", config);
        let mut openssl = sandbox.command(programs::tool("openssl"));
        openssl
            .args("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes".split(' '));
        openssl.args("-subj /CN=127.0.0.1 -keyout key -out cert".split(' '));
        sandbox.run(openssl.current_dir(&directory)).success();
        let mut nginx = sandbox.command(programs::tool("nginx"));
        let mut job =
            sandbox.spawn(nginx.args(["-e", "stderr", "-c", "config", "-p"]).arg(directory));
        wait_until("nginx to listen", || {
            assert!(job.is_running(), "{}", job.stderr());
            TcpStream::connect(address).is_ok()
        });
        Self { origin: origin.into(), _job: job }
    }

    /// A block that serves a server under a path, with or without its last slash. nginx rewrites
    /// `Host`, as it does by default.
    pub fn location(path: &str, server: &WebServer, more: &str) -> String {
        format!(
            "location ~ ^{path}/?(.*)$ {{ {more} proxy_pass {}$1$is_args$args; }}",
            server.url("/")
        )
    }
}
