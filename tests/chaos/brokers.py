"""The brokers that the rig can run, each of which can be flushed."""

import os
from contextlib import suppress

import kombu
from amqp import NotFound

from tests.support.process import Process
from tests.support.programs import require_program
from tests.support.servers import HOST, Redis, Server, free_port


class RedisBroker(Redis):
    def flush(self):
        self.client.flushall()


class RabbitMQ(Server):
    """Debian's package, with a port mapper, a configuration and data of its own, all on loopback."""

    program = "rabbitmq-server"

    def __init__(self):
        super().__init__()
        self.url = f"amqp://guest:guest@{HOST}:{self.port}//"
        self._mapper_port = free_port()
        (self.directory / "rabbitmq.conf").write_text(f"listeners.tcp.1 = {HOST}:{self.port}\n")
        self._run_options["env"] = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.directory),
            "LANG": "C.UTF-8",
            "ERL_EPMD_ADDRESS": HOST,
            "ERL_EPMD_PORT": str(self._mapper_port),
            "ERL_AFLAGS": "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
            "RABBITMQ_NODENAME": f"chaos@{HOST}",
            "RABBITMQ_USE_LONGNAME": "true",
            "RABBITMQ_DIST_PORT": str(free_port()),
            "RABBITMQ_CONF_ENV_FILE": str(self.directory / "rabbitmq-env.conf"),
            "RABBITMQ_CONFIG_FILE": str(self.directory / "rabbitmq.conf"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(self.directory / "plugins"),
            "RABBITMQ_MNESIA_BASE": str(self.directory / "data"),
            "RABBITMQ_LOG_BASE": str(self.directory),
            "RABBITMQ_LOGS": "-",
        }

    def __enter__(self):
        command = [require_program("epmd"), "-address", HOST, "-port", self._mapper_port]
        self._mapper = Process(command, self.directory / "epmd.log", **self._run_options)
        return super().__enter__()

    def __exit__(self, *exc_info):
        self._mapper.kill()
        super().__exit__(*exc_info)

    def command(self):
        return ["/usr/lib/rabbitmq/bin/rabbitmq-server"]  # The one on the PATH would run the system's node.

    def crash(self):
        self.process.kill()  # the whole group, since the main process is only a shell
        super().crash()

    def answers(self):
        with kombu.Connection(self.url, connect_timeout=2) as connection:
            try:
                connection.connect()
            except connection.connection_errors:
                return False
        return True

    def flush(self):
        with kombu.Connection(self.url) as connection, suppress(NotFound):
            connection.default_channel.queue_purge("celery")


BROKERS = {"redis": RedisBroker, "rabbitmq": RabbitMQ}
