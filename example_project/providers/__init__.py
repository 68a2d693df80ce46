"""Stand-ins for other companies. What they record is outside the shop's transactions, as it would be for real."""
