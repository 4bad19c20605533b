//! The progress bar that a terminal shows.

use indicatif::{ProgressBar, ProgressStyle};

/// Begins a step of the work, such as `copying`. Without a `length`, the bar only shows that the step goes on.
pub fn begin(bar: &ProgressBar, step: &str, length: Option<u64>) {
    let layout = if length.is_some() { "{msg} {wide_bar} {percent}%, {eta} left" } else { "{msg} {spinner} {elapsed}" };
    bar.set_style(ProgressStyle::with_template(layout).expect("the layouts are valid"));
    bar.set_message(step.to_owned());
    bar.set_length(length.unwrap_or(u64::MAX));
    bar.reset();
}
