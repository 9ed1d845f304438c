"""What the scenarios, the benchmark and the demo share."""
