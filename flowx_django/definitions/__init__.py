"""What users declare, and the functions that a flow's body calls."""
