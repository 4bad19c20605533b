"""The sample data and the tour behind `scripts/run --demo`."""
