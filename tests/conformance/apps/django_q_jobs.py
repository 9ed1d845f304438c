"""The settings of a Django project, and its one job."""
import os
import time

SECRET_KEY = "made up"
INSTALLED_APPS = ["django_q"]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "results.sqlite3"}}
Q_CLUSTER = {"workers": 4, "redis": os.environ.get("REDIS_URL")}


def note(name, text):
    with open(name, "a") as journal:
        journal.write(text)


def work(ticket, ms):
    """Without a duration, it is held until the release."""
    note("executed", ticket + "\n")
    if ms:
        time.sleep(ms / 1000)
    else:
        note("held", ".")
        while not os.path.exists("release"):
            time.sleep(0.05)
    note("finished", ticket + "\n")
