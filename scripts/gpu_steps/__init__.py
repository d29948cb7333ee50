"""What scripts/test-gpu runs."""
