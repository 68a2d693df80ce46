"""The example project with short leases. The rig names its servers and its directory in the environment."""

from example_project.settings import *  # noqa: F403

DEBUG = False
FLOWX = {"LEASE_SECONDS": 2, "SCAN_SECONDS": 0.25}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
