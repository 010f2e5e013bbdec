"""Every run and sweep of this account, read by another process so that no disk can hold a screen up."""
