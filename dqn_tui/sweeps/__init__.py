"""Many runs as one job: which they are, and how far they have come."""
