//! The names that the server answers to. Any other may be an attacker's, pointed at this machine.

use std::net::IpAddr;

use anyhow::{Context, Result};
use axum::http::Uri;
use axum::http::uri::Authority;

pub struct Site {
    listening_on: IpAddr,
    /// From `web.url`.
    public: Option<Origin>,
}

#[derive(PartialEq)]
struct Origin {
    is_https: bool,
    host: String,
    port: u16,
}

impl Origin {
    fn parse(url: &str) -> Option<Self> {
        let uri: Uri = url.to_ascii_lowercase().parse().ok()?;
        let is_https = match uri.scheme_str()? {
            "https" => true,
            "http" => false,
            _ => return None,
        };
        let port = uri.port_u16().unwrap_or(if is_https { 443 } else { 80 });
        Some(Self { is_https, host: uri.host()?.into(), port })
    }
}

impl Site {
    pub fn new(listening_on: IpAddr, url: Option<&str>) -> Result<Self> {
        let parse = |url| {
            Origin::parse(url).with_context(|| {
                format!("web.url is {url}, which is no address like https://host.example.ts.net")
            })
        };
        Ok(Self { listening_on, public: url.map(parse).transpose()? })
    }

    /// Whether a `Host` header names this server. The port is free, since a tunnel may change it.
    pub fn has_host(&self, header: &str) -> bool {
        let Ok(authority) = header.to_ascii_lowercase().parse::<Authority>() else { return false };
        let host = authority.host();
        let is_own_address = host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| {
            ip.is_loopback() || ip == self.listening_on || self.listening_on.is_unspecified()
        });
        let is_public = self.public.as_ref().is_some_and(|public| public.host == host);
        !header.contains('@') && (host == "localhost" || is_own_address || is_public)
    }

    /// Whether an `Origin` header names the page that is served at that `Host`, or at `web.url`.
    pub fn has_origin(&self, origin: &str, host: &str) -> bool {
        let Some(origin) = Origin::parse(origin) else { return false };
        if self.public.as_ref() == Some(&origin) {
            return true;
        }
        // Plain HTTP under the name of an HTTPS proxy is somebody else's page.
        let is_proxys = |public: &Origin| public.is_https && public.host == origin.host;
        !self.public.as_ref().is_some_and(is_proxys)
            && Origin::parse(&format!("http://{host}")) == Some(origin)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn site(ip: &str, url: Option<&str>) -> Site {
        Site::new(ip.parse().unwrap(), url).unwrap()
    }

    #[test]
    fn only_its_own_names_are_hosts() {
        let site = site("192.0.2.1", Some("https://Box.example.net/okaeri/"));
        for host in ["localhost:9", "127.0.0.1", "[::1]:80", "192.0.2.1:7420", "BOX.example.net"] {
            assert!(site.has_host(host), "{host}");
        }
        for host in ["", "localhost.example", "127.0.0.1.example", "192.0.2.2", "a@localhost"] {
            assert!(!site.has_host(host), "{host}");
        }
    }

    #[test]
    fn on_every_interface_any_address_is_a_host_but_no_other_name() {
        assert!(site("0.0.0.0", None).has_host("192.0.2.2:7420"));
        assert!(!site("0.0.0.0", None).has_host("box.example.net:7420"));
    }

    #[test]
    fn an_origin_has_to_match_in_scheme_and_port_too() {
        let site = site("127.0.0.1", Some("https://box.example.net:443/"));
        assert!(site.has_origin("http://localhost:9000", "localhost:9000"));
        assert!(site.has_origin("https://box.example.net", "127.0.0.1:7420"));
        for origin in ["null", "http://localhost:3000", "https://box.example.net:8443"] {
            assert!(!site.has_origin(origin, "localhost:9000"), "{origin}");
        }
        assert!(!site.has_origin("http://box.example.net", "box.example.net"));
    }
}
