"""A session's worker: acquiring, restoring, lending and releasing it."""
