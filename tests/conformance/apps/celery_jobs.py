import os
import time

import celery

app = celery.Celery(broker=os.environ["REDIS_URL"])


def note(name, text):
    with open(name, "a") as journal:
        journal.write(text)


@app.task(name="work")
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
