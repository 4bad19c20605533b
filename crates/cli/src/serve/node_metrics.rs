//! The module's INFO fields of each node as metrics.

use signin_engine::day::Day;

use super::exposition::{Exposition, Kind, timestamp};
use crate::server::{ModuleInfo, Server};

/// The fields that only rise. Any other number is a gauge.
const COUNTERS: [&str; 13] = [
    "allocations",
    "checkins",
    "errors",
    "jobs_aborted",
    "jobs_refused",
    "jobs_restarted",
    "jobs_started",
    "panics",
    "repeated_checkins",
    "slices",
    "summary_hits",
    "summary_misses",
    "tryagains",
];

/// Adds the metrics of every node. One that doesn't answer is shown as such, and spoils nothing else.
pub fn add(metrics: &mut Exposition, server: &mut Server) {
    for (node, info) in server.module_info() {
        let up = metrics.family("signin_node_up", Kind::Gauge, "Whether the node answered.");
        up.add(&[("node", &node)], u8::from(info.is_some()));
        if let Some(info) = info {
            add_node(metrics, &node, &info);
        }
    }
}

fn add_node(metrics: &mut Exposition, node: &str, info: &ModuleInfo) {
    let labels = [("node", node)];
    metrics
        .family("signin_module_loaded", Kind::Gauge, "Whether the node has the module.")
        .add(&labels, u8::from(info.is_loaded));
    let text = |field| info.fields.get(field).map(String::as_str);
    if let Some((timezone, vector)) = text("timezone").zip(text("vector")) {
        let help = "The node's signin_timezone and signin_vector in INFO.";
        let about = metrics.family("signin_module_info", Kind::Gauge, help);
        about.add(&[("node", node), ("timezone", timezone), ("vector", vector)], 1);
    }
    if let Some(today) = text("today").and_then(|day| Day::from_iso(day.as_bytes())) {
        let help = "The node's signin_today in INFO, as the Unix time at which it begins in UTC.";
        metrics.family("signin_module_today_timestamp_seconds", Kind::Gauge, help).add(&labels, timestamp(today));
    }
    for (field, text) in &info.fields {
        if let Ok(number) = text.parse::<u64>() {
            let (name, kind, value) = in_base_units(field, number);
            let help = format!("The node's signin_{field} in INFO.");
            // To Prometheus, `summary` is a kind of metric, and no name should have it.
            let name = name.replace("summary_", "summaries_");
            metrics.family(&format!("signin_module_{name}"), kind, &help).add(&labels, value);
        }
    }
}

/// A field's name, kind and value by the conventions of Prometheus.
fn in_base_units(field: &str, number: u64) -> (String, Kind, f64) {
    let number = number as f64;
    match field.strip_suffix("_us") {
        Some(stem) => (format!("{stem}_seconds"), Kind::Gauge, number / 1e6),
        None if COUNTERS.contains(&field) => (format!("{field}_total"), Kind::Counter, number),
        None if field.contains("memory") => (format!("{field}_bytes"), Kind::Gauge, number),
        None => (field.into(), Kind::Gauge, number),
    }
}
