# nginx in front of an application in front of Redis, and a worker that takes jobs from Redis.
# They are listed as they start, so nginx stops first and Redis last.
defaults:
  timeout: 20s
  settle: 500ms

services:
  - {name: redis, unit: redis-server}
  - {name: worker, unit: shop-worker, consumer: "127.0.0.1:6379=pull"}
  - {name: app, unit: shop}
  - {name: nginx, unit: nginx, signal: QUIT}

tasks:
  - {name: mark, phase: before-service-unbind, run: [redis-cli, set, "shop:state", stopping]}

tasks-dir: shop.d
