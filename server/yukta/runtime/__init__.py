"""One term's runs: starts, their lifecycle, timers, recovery and retention."""
