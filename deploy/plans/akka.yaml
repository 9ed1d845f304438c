# The twelve phases of Akka's CoordinatedShutdown, with its timeouts. `terminate` stands for
# actor-system-terminate. Add services and tasks, or put tasks in akka.d.
phases:
  before-cluster-shutdown: {depends-on: [service-stop]}
  cluster-sharding-shutdown-region: {depends-on: [before-cluster-shutdown], timeout: 10s}
  cluster-leave: {depends-on: [cluster-sharding-shutdown-region]}
  cluster-exiting: {depends-on: [cluster-leave], timeout: 10s}
  cluster-exiting-done: {depends-on: [cluster-exiting]}
  cluster-shutdown: {depends-on: [cluster-exiting-done]}
  before-actor-system-terminate: {depends-on: [cluster-shutdown]}
  terminate: {depends-on: [before-actor-system-terminate], timeout: 10s}

tasks-dir: akka.d
