"""A run's tool calls: budgets, order, approvals, concurrency and invocation."""
