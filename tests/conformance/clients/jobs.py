"""Clients that give a job to a worker through Redis, and wait for it to end."""
import json
import time

import redis

from conformance import tls
from conformance.workload import PATIENCE, QUICK_MS, Client, Declined, journal
from harness.brokers import REDIS
from harness.patience import until
from harness.services import endpoint


def broker_url(box):
    """Celery insists on being told whether to check the certificate."""
    checks = tls.config(box, "?ssl_cert_reqs=required&ssl_ca_certs={certificate}")
    return f"{tls.scheme(box, 'redis')}://{endpoint(REDIS)}/0{checks}"


class Producer(Client):
    """A job is lost if the worker has gone, and the job is neither finished nor still with the broker."""

    protocol = "Redis"
    port = REDIS[1]

    def __init__(self, box):
        self.connection = redis.from_url(broker_url(box), decode_responses=True)

    def work(self, piece):
        def is_finished():
            return piece.ticket in journal(piece.box, "finished")

        self.enqueue(piece.ticket, None if piece.is_held else QUICK_MS)
        until(lambda: is_finished() or piece.box.target.is_empty(), "the job to end", PATIENCE)
        if piece.box.target.is_empty() and any(f'"{piece.ticket}"' in job for job in self.jobs_kept()):
            # The next worker will run it, which makes twice if this one had begun it.
            piece.note("executed", piece.ticket + "\n")
            raise Declined
        assert is_finished(), "the job has vanished"


class Sidekiq(Producer):
    def enqueue(self, ticket, ms):
        self.connection.lpush("queue:default", json.dumps({
            "class": "Work", "args": [ticket, ms], "jid": ticket, "queue": "default", "created_at": time.time()}))

    def jobs_kept(self):
        return self.connection.lrange("queue:default", 0, -1)


class Celery(Producer):
    def __init__(self, box):
        import celery
        super().__init__(box)
        self.app = celery.Celery(broker=broker_url(box), set_as_current=False)
        # Celery's pools outlive an app, and would keep the certificate of an earlier sandbox.
        self.broker = self.app.connection_for_write()

    def enqueue(self, ticket, ms):
        self.app.send_task("work", [ticket, ms], task_id=ticket, connection=self.broker)

    def jobs_kept(self):
        return self.connection.lrange("celery", 0, -1) + self.connection.hvals("unacked")

    def close(self):
        self.broker.close()
        self.app.close()
        super().close()
