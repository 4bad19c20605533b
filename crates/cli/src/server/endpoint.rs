//! From `--url` to an open connection with a node.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use redis::io::tcp::TcpSettings;
use redis::{
    Client, ClientTlsConfig, Connection, ConnectionAddr, ConnectionInfo, ErrorKind, IntoConnectionInfo, RedisError,
    TlsCertificates, Value, cmd, from_redis_value_ref,
};

use crate::failure::{Failure, Result, failure, require};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const DEFAULT_URL: &str = "redis://127.0.0.1:6379";
const URL_FORM: &str = "redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE], with rediss:// for TLS";

#[derive(clap::Args)]
#[command(next_help_heading = "Connection")]
pub struct Options {
    /// A server, or any node of a cluster: redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE], with rediss:// for TLS.
    /// The password may be in REDISCLI_AUTH instead
    #[arg(long, global = true, env = "SIGNIN_URL", hide_env_values = true, default_value = DEFAULT_URL)]
    url: String,
    /// Certificate authority to trust instead of the system's (PEM)
    #[arg(long, global = true, value_name = "FILE")]
    cacert: Option<PathBuf>,
    /// Client certificate (PEM)
    #[arg(long, global = true, value_name = "FILE", requires = "cert_key")]
    cert: Option<PathBuf>,
    /// Private key of the client certificate (PEM)
    #[arg(long, global = true, value_name = "FILE", requires = "cert")]
    cert_key: Option<PathBuf>,
    /// How long to wait for one reply
    #[arg(long, global = true, value_name = "SECONDS", default_value_t = 120)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    /// How long to retry while a slot moves, a node fails over or the server answers TRYAGAIN
    #[arg(long, global = true, value_name = "SECONDS", default_value_t = 20)]
    pub(super) retry_for: u32,
    /// Whether this is not the server of `--url`, and so must not get the password in `REDISCLI_AUTH`.
    #[arg(skip)]
    is_another_server: bool,
}

impl Options {
    /// The options for the server at `url`, with its own `--cacert`, `--cert` and `--cert-key`.
    pub fn for_another_server(&self, url: String, [cacert, cert, cert_key]: [Option<PathBuf>; 3]) -> Self {
        Self { url, cacert, cert, cert_key, is_another_server: true, ..*self }
    }

    /// What the URL says beside the login, if it is valid.
    pub fn address_and_database(&self) -> Option<(String, i64)> {
        parse_url(&self.url).ok().map(|seed| (seed.addr().to_string(), seed.redis_settings().db()))
    }
}

/// The options that lead another command to the same server.
pub struct Repeated {
    pub options: Vec<(&'static str, String)>,
    /// Whether `--url` had a password, which is left out.
    pub lacks_password: bool,
}

impl Options {
    /// Leaves out what the other command would use by itself.
    pub fn to_repeat(&self) -> Repeated {
        let is_implied = self.url == std::env::var("SIGNIN_URL").unwrap_or(DEFAULT_URL.into());
        let url = (!is_implied).then(|| without_password(&self.url));
        let files = [("--cacert", &self.cacert), ("--cert", &self.cert), ("--cert-key", &self.cert_key)];
        let files = files.into_iter().filter_map(|(name, path)| Some((name, path.as_ref()?.display().to_string())));
        Repeated {
            lacks_password: url.as_ref().is_some_and(|url| *url != self.url),
            options: url.map(|url| ("--url", url)).into_iter().chain(files).collect(),
        }
    }
}

/// A URL has its password in its login or, for a Unix socket, in the parameter `pass`.
fn without_password(text: &str) -> String {
    let Some(mut url) = redis::parse_redis_url(text) else { return DEFAULT_URL.into() };
    if url.password().is_none() && url.query_pairs().all(|(name, _)| name != "pass") {
        return text.into();
    }
    url.set_password(None).ok();
    if url.query().is_some() {
        let others: Vec<_> = url.query_pairs().into_owned().filter(|(name, _)| name != "pass").collect();
        url.query_pairs_mut().clear().extend_pairs(others);
    }
    url.into()
}

/// The address of one server.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Node {
    /// The one in `--url`.
    Seed,
    At(String, u16),
}

/// What a node says of itself.
#[derive(Clone, Copy)]
pub struct Greeting {
    pub is_cluster: bool,
    pub has_module: bool,
}

/// How to reach any node. It holds the password, so it has no `Debug`.
pub struct Endpoint {
    seed: ConnectionInfo,
    timeout: Duration,
}

impl Endpoint {
    pub fn new(options: &Options) -> Result<Self> {
        let mut seed = parse_url(&options.url)?.set_tcp_settings(TcpSettings::default().set_nodelay(true));
        if let (None, Ok(password)) = (seed.redis_settings().password(), std::env::var("REDISCLI_AUTH"))
            && !options.is_another_server
        {
            let login = seed.redis_settings().clone().set_password(password);
            seed = seed.set_redis_settings(login);
        }
        if options.cacert.is_some() || options.cert.is_some() {
            seed = with_certificates(seed, options)?;
        }
        Ok(Self { seed, timeout: Duration::from_secs(options.timeout.into()) })
    }

    /// `host:port`, and never the login.
    pub fn name(&self, node: &Node) -> String {
        self.address(node).to_string()
    }

    /// Connects, and asks the node what it is.
    pub fn dial(&self, node: &Node) -> Result<(Connection, Greeting)> {
        let greet = || {
            let client = Client::open(self.seed.clone().set_addr(self.address(node)))?;
            let mut connection = client.get_connection_with_timeout(CONNECT_TIMEOUT.min(self.timeout))?;
            connection.set_read_timeout(Some(self.timeout))?;
            connection.set_write_timeout(Some(self.timeout))?;
            // No ACL can deny HELLO, unlike INFO and MODULE LIST.
            let hello: HashMap<String, Value> = cmd("HELLO").arg(2).query(&mut connection)?;
            Ok((connection, hello))
        };
        let (connection, hello) = greet().map_err(|error| self.explain(node, &error))?;
        let says = |map: &HashMap<String, Value>, field: &str, text: &str| {
            map.get(field).is_some_and(|value| *value == Value::BulkString(text.into()))
        };
        require!(
            !says(&hello, "mode", "sentinel"),
            Usage,
            "the server at {} is a Sentinel, which holds no data; put the primary's address in --url \
             (SENTINEL GET-MASTER-ADDR-BY-NAME tells it)",
            self.name(node)
        );
        let modules: Vec<HashMap<String, Value>> = from_redis_value_ref(hello.get("modules").unwrap_or(&Value::Nil))?;
        let has_module = modules.iter().any(|module| says(module, "name", "signin"));
        Ok((connection, Greeting { is_cluster: says(&hello, "mode", "cluster"), has_module }))
    }

    /// A failed connection in plain words.
    pub fn explain(&self, node: &Node, error: &RedisError) -> Failure {
        let tls = matches!(self.seed.addr(), ConnectionAddr::TcpTls { .. });
        let why = if error.kind() == ErrorKind::AuthenticationFailed {
            "it refused the login; check the user name and password".into()
        } else if error.code() == Some("NOAUTH") {
            "it needs a password; put it in --url, as in redis://:PASSWORD@HOST, or in REDISCLI_AUTH".into()
        } else if error.is_connection_refusal() {
            "nothing is listening there; is the server running, and is --url right?".into()
        } else if error.is_timeout() {
            "it didn't answer in time".into()
        } else if tls && error.is_io_error() {
            format!("{error}; for TLS, see --cacert, --cert and --cert-key")
        } else if error.is_connection_dropped() {
            "it closed the connection; if it expects TLS, use rediss://".into()
        } else {
            error.to_string()
        };
        failure!(Unreachable, "can't use the server at {}: {why}", self.name(node))
    }

    fn address(&self, node: &Node) -> ConnectionAddr {
        let mut address = self.seed.addr().clone();
        if let Node::At(new_host, new_port) = node {
            match &mut address {
                ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. } => {
                    // A node that doesn't know its own address announces an empty one.
                    if !new_host.is_empty() {
                        host.clone_from(new_host);
                    }
                    *port = *new_port;
                }
                _ => address = ConnectionAddr::Tcp(new_host.clone(), *new_port),
            }
        }
        address
    }
}

fn parse_url(url: &str) -> Result<ConnectionInfo> {
    // Such a character ends the login early, and the rest of the password would be shown as a host name.
    let login = url.split_once("://").and_then(|(_, rest)| rest.rsplit_once('@')).map_or("", |(login, _)| login);
    require!(
        !login.contains(['/', '?', '#']) || url.contains("unix://"),
        Usage,
        "the login in --url has a /, ? or #; write them as %2F, %3F and %23, or put the password in REDISCLI_AUTH"
    );
    url.into_connection_info().map_err(|_| failure!(Usage, "--url is not of the form {URL_FORM}"))
}

fn with_certificates(seed: ConnectionInfo, options: &Options) -> Result<ConnectionInfo> {
    let read = |path: &Option<PathBuf>| {
        path.as_ref().map(|path| fs::read(path).map_err(|error| Failure::from(error).about(path.display()))).transpose()
    };
    let identity = read(&options.cert)?.zip(read(&options.cert_key)?);
    let certificates = TlsCertificates {
        client_tls: identity.map(|(client_cert, client_key)| ClientTlsConfig { client_cert, client_key }),
        root_cert: read(&options.cacert)?,
    };
    let client = Client::build_with_tls(seed, certificates);
    Ok(client.map_err(|error| failure!(Usage, "can't use the certificates: {error}"))?.get_connection_info().clone())
}
