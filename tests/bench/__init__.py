"""The benchmark: the module and the best alternative, in turn on one server. Run it with scripts/bench."""
