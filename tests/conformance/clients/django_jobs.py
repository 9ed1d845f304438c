"""Gives jobs to Django Q through Redis."""
import json

import redis

from conformance.apps import django_q_jobs
from conformance.clients.jobs import Producer, broker_url


class DjangoQ(Producer):
    def __init__(self, box):
        import django
        from django.conf import settings
        super().__init__(box)
        if not settings.configured:
            settings.configure(SECRET_KEY=django_q_jobs.SECRET_KEY, INSTALLED_APPS=django_q_jobs.INSTALLED_APPS)
            django.setup()
        from django_q.brokers import get_broker
        self.broker = get_broker()
        # Django's settings last as long as this process, and the broker's address only as long as the sandbox.
        self.broker.connection = redis.from_url(broker_url(box))

    def enqueue(self, ticket, ms):
        from django_q.tasks import async_task
        async_task("django_q_jobs.work", ticket, ms, broker=self.broker)

    def jobs_kept(self):
        from django_q.signing import SignedPackage
        jobs = self.connection.lrange(self.broker.list_key, 0, -1)
        return [json.dumps(SignedPackage.loads(job)["args"]) for job in jobs]

    def close(self):
        self.broker.connection.close()
        super().close()
