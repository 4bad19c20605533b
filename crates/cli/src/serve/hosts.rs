//! Which names a request may call this server by.
//!
//! A page on another site can point its own name at 127.0.0.1, and the browser then lets it read what is served there.
//! Such a request still has that name in its `Host` header.

use std::net::IpAddr;

use hyper::Request;
use hyper::header::HOST;
use hyper::http::uri::Authority;

/// The names that are accepted.
pub enum Hosts {
    /// The server is open to the network, under names that it can't know.
    Any,
    /// `localhost`, loopback addresses, the address that is listened on, and these names.
    Known { own: IpAddr, names: Vec<String> },
}

impl Hosts {
    pub fn new(own: IpAddr, names: Vec<String>) -> Self {
        if own.is_loopback() || !names.is_empty() { Self::Known { own, names } } else { Self::Any }
    }

    pub fn accepts<B>(&self, request: &Request<B>) -> bool {
        let Self::Known { own, names } = self else { return true };
        let is_known = |authority: &Authority| match authority.host().trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) if address.is_loopback() || address == *own => true,
            _ => names
                .iter()
                .map(String::as_str)
                .chain(["localhost"])
                .any(|name| name.eq_ignore_ascii_case(authority.host())),
        };
        let headers = request.headers().get_all(HOST);
        request.headers().contains_key(HOST)
            && headers.iter().all(|header| Authority::try_from(header.as_bytes()).is_ok_and(|named| is_known(&named)))
            && request.uri().authority().is_none_or(is_known)
    }
}
