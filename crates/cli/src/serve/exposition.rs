//! Metrics in the text format of Prometheus.

use std::collections::BTreeMap;
use std::fmt;

use signin_engine::day::{Day, SECONDS_A_DAY};

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

#[derive(Clone, Copy)]
pub enum Kind {
    Gauge,
    /// It only rises, until its process restarts.
    Counter,
}

/// The samples of one metric.
pub struct Family {
    kind: Kind,
    help: String,
    /// Each sample's labels and value, as they are written.
    samples: Vec<String>,
}

impl Family {
    pub fn add(&mut self, labels: &[(&str, &str)], value: impl fmt::Display) {
        let escaped = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
        let labels: Vec<_> = labels.iter().map(|(name, text)| format!("{name}=\"{}\"", escaped(text))).collect();
        self.samples.push(format!("{{{}}} {value}", labels.join(",")));
    }
}

/// Metrics by name. The format wants all samples of one together, whatever the order in which they are added.
#[derive(Default)]
pub struct Exposition(BTreeMap<String, Family>);

impl Exposition {
    /// The metric called `name`. `help` is one line without a backslash.
    pub fn family(&mut self, name: &str, kind: Kind, help: &str) -> &mut Family {
        self.0.entry(name.into()).or_insert_with(|| Family { kind, help: help.into(), samples: Vec::new() })
    }
}

impl fmt::Display for Exposition {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (name, Family { kind, help, samples }) in &self.0 {
            let kind = match kind {
                Kind::Gauge => "gauge",
                Kind::Counter => "counter",
            };
            writeln!(f, "# HELP {name} {help}\n# TYPE {name} {kind}")?;
            samples.iter().try_for_each(|sample| writeln!(f, "{name}{sample}"))?;
        }
        Ok(())
    }
}

/// A day as a value: the Unix time at which that date begins in UTC.
pub fn timestamp(day: Day) -> i64 {
    i64::from(day.0) * SECONDS_A_DAY
}
