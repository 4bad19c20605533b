//! `signin-cli serve`: the report and Prometheus metrics over HTTP. It only ever reads from the server.

mod args;
mod cache;
mod exposition;
mod hosts;
mod http;
mod node_metrics;
mod site;
mod user_metrics;

use std::io::{self, Write};
use std::net::TcpListener;

use crate::failure::{Cause, Result, failure, tell_user};
use crate::server;
pub use args::Args;
use site::Site;

/// Serves until the process is ended.
pub fn run(connection: server::Options, args: Args) -> Result<()> {
    let listener = TcpListener::bind(args.listen).map_err(|error| {
        failure!(Usage, "can't listen on {}: {error}; choose another address with --listen", args.listen)
    })?;
    let address = listener.local_addr()?;
    let site = Site::new(connection, args);
    // A mistake in the options won't pass by waiting. A server that is away may, so that doesn't end the run.
    match site.check() {
        Err(mistake) if mistake.cause == Cause::Usage => return Err(mistake),
        Err(failure) => tell_user(format_args!("warning: there are no figures yet: {failure}")),
        Ok(()) => {}
    }
    if !address.ip().is_loopback() {
        tell_user(format_args!(
            "warning: anyone who can reach {address} can read the report, which names the top users"
        ));
    }
    // Whoever started this may not read its output, and still wants it to serve.
    writeln!(io::stdout(), "Serving the report at http://{address}/ and metrics at http://{address}/metrics").ok();
    Ok(http::serve(listener, site)?)
}
