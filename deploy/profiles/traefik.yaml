# Checked against Traefik 3 under load. It waits for requests for transport.lifeCycle.graceTimeOut, 10 s by default.
summary: Traefik tells its clients to leave on TERM, also inside TLS, and finishes their requests
program: traefik
drains-itself: true
