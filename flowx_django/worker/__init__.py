"""Claiming due instances, keeping their leases, and the recovery scan."""
