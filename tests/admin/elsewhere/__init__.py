"""A project unlike the example: its own user model and admin site, and the journal on a second database."""
