import os

from celery import Celery
from kombu.transport import TRANSPORT_ALIASES

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "example_project.settings")

# Only so that the demo needs no server. A project on Redis or RabbitMQ leaves this out.
TRANSPORT_ALIASES["folder"] = "example_project.folder_broker:Transport"

app = Celery("example_project")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
