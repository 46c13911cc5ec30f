"""Running chains: their settings, what they record, and how they are scheduled."""
