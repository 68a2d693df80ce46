"""The chaos rig: the example shop on real workers and servers, under faults, and then audited."""
