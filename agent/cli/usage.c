// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/usage.h"

/* clang-format off */
const struct usage overview_usage = {
	.summary = "ebbtide drains a service: it turns new work away, and lets the rest finish",
	.examples = {
		{ "stop --unit nginx --dry-run", "see what a stop would do" },
		{ "stop --unit nginx --timeout 30s", "stop it once its work is done" },
		{ "top", "watch every service's work, live" },
	},
};

const struct usage verb_usages[VERBS] = {
	[VERB_STOP] = { "TARGET", "Let a service finish its work, then stop it",
		"ebbtide refuses new connections, waits for the work in flight, and sends the stop "
		"signal. It kills the service only if that does not exit in time.", {
		{ "stop --unit nginx --dry-run", "see what a stop would do" },
		{ "stop --unit nginx --timeout 30s", "give its work up to 30 seconds" },
		{ "stop --container web -v", "explain each decision" } } },
	[VERB_WAIT] = { "TARGET", "Wait for a service's work, and send no signal",
		"ebbtide tells keep-alive clients to leave, and returns once the service is quiet. "
		"Use it in a hook that runs before something else stops the service.", {
		{ "wait --unit shop --timeout 1m", "exit 0 once it is quiet, 4 if not" },
		{ "wait --self --gate refuse", "and refuse new clients meanwhile" } } },
	[VERB_RUN] = { "-- COMMAND", "Start a command, and drain it on SIGTERM or SIGINT",
		"The command gets a cgroup of its own, and ebbtide is fit to be PID 1 of a "
		"container. The default timeout is 5s as a Docker or Podman entrypoint, and 25s in "
		"a pod.", {
		{ "run -- gunicorn app:application", "drain it before it stops" },
		{ "run --user app -- node server.js", "start it as another user" },
		{ "run --timeout 1m -- ./worker", "give its work up to a minute" } } },
	[VERB_SUSPEND] = { "TARGET", "Drain a service, and keep new connections out",
		"The service gets no signal. It keeps running, but new connections are refused "
		"until `ebbtide resume`.", {
		{ "suspend --unit shop --reason backup", "take it out of use" },
		{ "suspend --container web --timeout 1m", "wait up to a minute" } } },
	[VERB_RESUME] = { "TARGET", "Let new connections in again",
		"This undoes `ebbtide suspend`, or a stop that ended with --on-timeout leave. It "
		"does not start a service that has stopped.", {
		{ "resume --unit shop", "put it back in use" },
		{ "resume --all", "reopen everything that is suspended" } } },
	[VERB_STATUS] = { "TARGET", "Show the work that is in flight now",
		"ebbtide takes one sample and changes nothing. It also says whether the service is "
		"being drained, or is suspended.", {
		{ "status --unit nginx", "list its requests and jobs" },
		{ "status --container web --json", "the same, for a script" } } },
	[VERB_TOP] = { "[TARGET...]", "Watch the work in flight, live",
		"With no target, ebbtide shows every service. It changes nothing. Press ? for the "
		"keys, and q to quit.", {
		{ "top", "watch every service" },
		{ "top --unit nginx --unit shop", "watch these two" },
		{ "top --count 1 --json", "print one sample, for a script" } } },
	[VERB_SERVE] = { "[TARGET...]", "Run as an agent, for metrics and Kubernetes hooks",
		"The agent watches the targets, or every service, and serves Prometheus metrics. "
		"While it runs, a stop of one of them starts sooner and guesses less.", {
		{ "serve", "watch every service" },
		{ "serve --audit", "find the deploys that drop requests" },
		{ "serve --kubernetes", "answer this node's preStop hooks" } } },
	[VERB_PLAN] = { "run|check|show|status|resume FILE", "Stop several services in order",
		"A plan is a YAML file of services and tasks. `run` carries it out, `check` "
		"validates it, and `show` prints its steps. `status` reports on its latest run, and "
		"`resume` reopens the services that it left refusing connections.", {
		{ "plan check shop.yaml", "find mistakes, and change nothing" },
		{ "plan show shop.yaml", "see the order and the longest time" },
		{ "plan run shop.yaml", "stop the services" } } },
	[VERB_PROFILES] = { "[NAME]", "List the programs that ebbtide knows about",
		"A profile says how to drain one program, such as which signal stops it gracefully. "
		"With a name, ebbtide prints that profile.", {
		{ "profiles", "list them" },
		{ "profiles caddy", "print one" } } },
	[VERB_DOCTOR] = { "[TARGET]", "Check that ebbtide can work on this machine",
		"ebbtide tries each feature on a dummy service of its own, and touches no other. "
		"With a target, it also says whether it can read that service's TLS.", {
		{ "doctor", "check this machine" },
		{ "doctor --unit nginx", "and this service's TLS library" } } },
};
/* clang-format on */
