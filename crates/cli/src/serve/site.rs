//! What each request is answered with.

use std::sync::Arc;
use std::time::{Duration, Instant};

use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::header::{ALLOW, CACHE_CONTROL, CONTENT_TYPE, HeaderValue, REFRESH, X_CONTENT_TYPE_OPTIONS};
use hyper::{Method, Request, Response, StatusCode};

use super::args::Args;
use super::cache::Cache;
use super::exposition::{self, Exposition, Kind};
use super::hosts::Hosts;
use super::{node_metrics, user_metrics};
use crate::failure::Result;
use crate::{report, server};

const HTML: &str = "text/html; charset=utf-8";
const TEXT: &str = "text/plain; charset=utf-8";
/// A browser loads the page again no sooner than after so many seconds, since that disturbs its reader.
const LEAST_RELOAD: u32 = 60;
/// A browser that was shown an error tries again after so many.
const RELOAD_AFTER_ERROR: u32 = 10;

/// The server, and the options that say what to read from it.
struct Subject {
    connection: server::Options,
    options: report::Options,
}

/// The report and the metrics.
pub struct Site {
    subject: Arc<Subject>,
    hosts: Hosts,
    page: Cache,
    metrics: Cache,
    /// In seconds.
    reload: u32,
}

impl Site {
    pub fn new(connection: server::Options, args: Args) -> Self {
        let subject = Arc::new(Subject { connection, options: args.report });
        let lifetime = Duration::from_secs(args.refresh.into());
        let cache = |name, make: fn(&Subject) -> Result<String>| {
            let subject = subject.clone();
            Cache::new(name, lifetime, move || make(&subject))
        };
        Self {
            hosts: Hosts::new(args.listen.ip(), args.allow_host),
            page: cache("report", Subject::page),
            metrics: cache("metrics", Subject::metrics),
            reload: args.refresh.max(LEAST_RELOAD),
            subject,
        }
    }

    /// Connects, and checks the options against the server's keys and records.
    pub fn check(&self) -> Result<()> {
        report::with_source(&self.subject.connection, &self.subject.options, |_| Ok(()))
    }

    pub async fn respond(&self, request: Request<Incoming>) -> Response<Full<Bytes>> {
        if !self.hosts.accepts(&request) {
            return response(StatusCode::FORBIDDEN, TEXT, "This host name is not served; see --allow-host.\n");
        }
        if ![Method::GET, Method::HEAD].contains(request.method()) {
            let mut refusal = response(StatusCode::METHOD_NOT_ALLOWED, TEXT, "Nothing here can be changed.\n");
            refusal.headers_mut().insert(ALLOW, HeaderValue::from_static("GET, HEAD"));
            return refusal;
        }
        match request.uri().path() {
            "/" => {
                let page = self.page.get().await;
                let reload = if page.is_ok() { self.reload } else { RELOAD_AFTER_ERROR };
                let mut response = document(HTML, page);
                response.headers_mut().insert(REFRESH, reload.into());
                response
            }
            "/metrics" => document(exposition::CONTENT_TYPE, self.metrics.get().await),
            _ => response(StatusCode::NOT_FOUND, TEXT, "The report is at / and the metrics are at /metrics.\n"),
        }
    }
}

// Each reading connects anew and asks for the day, so it follows a restart, new buckets, a new definition and midnight.
impl Subject {
    fn page(&self) -> Result<String> {
        Ok(report::render(&self.connection, &self.options)?.html)
    }

    fn metrics(&self) -> Result<String> {
        let started = Instant::now();
        let mut metrics = report::with_source(&self.connection, &self.options, |source| {
            let mut metrics = Exposition::default();
            user_metrics::add(&mut metrics, source)?;
            node_metrics::add(&mut metrics, source.population.server());
            Ok(metrics)
        })?;
        let duration =
            metrics.family("signin_read_duration_seconds", Kind::Gauge, "How long these metrics took to read.");
        duration.add(&[("key", &self.options.key)], started.elapsed().as_secs_f64());
        Ok(metrics.to_string())
    }
}

fn document(content_type: &'static str, body: Result<Bytes>) -> Response<Full<Bytes>> {
    match body {
        Ok(body) => response(StatusCode::OK, content_type, body),
        Err(failure) => response(StatusCode::SERVICE_UNAVAILABLE, TEXT, format!("No figures: {failure}\n")),
    }
}

fn response(status: StatusCode, content_type: &'static str, body: impl Into<Bytes>) -> Response<Full<Bytes>> {
    let mut response = Response::new(Full::new(body.into()));
    *response.status_mut() = status;
    for (name, value) in
        [(CONTENT_TYPE, content_type), (CACHE_CONTROL, "no-store"), (X_CONTENT_TYPE_OPTIONS, "nosniff")]
    {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
