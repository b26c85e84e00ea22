"""What a run reports to its caller: events, output, the timeline and the result."""
