"""Every feature in settings and at sizes that no other case uses, one change at a time."""
