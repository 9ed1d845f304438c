// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>
#include <string.h>

#include "base/log.h"

#include "options/options.h"

#define FOR_SIGNALS (FOR(STOP) | FOR(RUN))
#define FOR_GUARDED (FOR(STOP) | FOR(WAIT) | FOR(SUSPEND))
#define FOR_DRAINS (FOR_GUARDED | FOR(RUN))
#define FOR_HOOKS (FOR_DRAINS | FOR(SERVE))
#define FOR_SAMPLES (FOR_HOOKS | FOR(STATUS) | FOR(TOP))
#define FOR_TARGETS (FOR_GUARDED | FOR(RESUME) | FOR(STATUS) | FOR(TOP) | FOR(SERVE) | FOR(DOCTOR))
#define FOR_ALL ((1U << VERBS) - 1)

#define AT(field) offsetof(struct options, field)

const char *const verb_names[VERBS] = {
	[VERB_STOP] = "stop",	      [VERB_WAIT] = "wait",	[VERB_RUN] = "run",
	[VERB_SUSPEND] = "suspend",   [VERB_RESUME] = "resume", [VERB_STATUS] = "status",
	[VERB_TOP] = "top",	      [VERB_SERVE] = "serve",	[VERB_PLAN] = "plan",
	[VERB_PROFILES] = "profiles", [VERB_DOCTOR] = "doctor",
};

const char *const tls_mode_names[TLS_MODES] = {
	[TLS_READ] = "read",
	[TLS_OFF] = "off",
	[TLS_ANNOUNCE] = "announce",
};

/* clang-format off */
const struct option_spec option_specs[OPTIONS] = {
	[OPTION_CGROUP] = { "cgroup", TYPE_TEXT, FOR_TARGETS, AT(cgroup), "PATH",
		.help = "target: a cgroup v2, as a file path or from the cgroup root" },
	[OPTION_PID] = { "pid", TYPE_PID, FOR_TARGETS, AT(pid), "N",
		.help = "target: the cgroup of that process" },
	[OPTION_UNIT] = { "unit", TYPE_TEXT, FOR_TARGETS, AT(unit), "NAME",
		.help = "target: a systemd unit, which stays stopped whatever its Restart= says" },
	[OPTION_CONTAINER] = { "container", TYPE_TEXT, FOR_TARGETS, AT(container), "NAME",
		.help = "target: a Docker or Podman container by name, or any by the start of its id" },
	[OPTION_POD] = { "pod", TYPE_TEXT, FOR_TARGETS, AT(pod), "UID",
		.help = "target: a Kubernetes pod, by the start of its UID" },
	[OPTION_SELF] = { "self", TYPE_SWITCH, FOR_TARGETS, AT(self), NULL,
		.help = "target: the cgroup that this command runs in" },
	[OPTION_ALL] = { "all", TYPE_SWITCH, FOR(RESUME), AT(all), NULL,
		.help = "target: everything that is suspended or left gated" },
	[OPTION_UNDER] = { "under", TYPE_TEXT, FOR_TARGETS, AT(under), "PATH",
		.help = "look for services, containers and pods only below that cgroup" },
	[OPTION_BROAD] = { "broad", TYPE_SWITCH, FOR_GUARDED | FOR(RESUME) | FOR(STATUS) | FOR(DOCTOR), AT(broad), NULL,
		.help = "allow a slice, a login session, or more than --pid's own tree" },
	[OPTION_INTERVAL] = { "interval", TYPE_DURATION, FOR(TOP), AT(interval_ns), "D",
		.help = "from one sample to the next (1s)" },
	[OPTION_COUNT] = { "count", TYPE_COUNT, FOR(TOP), AT(count), "N",
		.help = "exit after that many" },
	[OPTION_NO_FOLLOW] = { "no-follow", TYPE_SWITCH, FOR(TOP) | FOR(SERVE), AT(no_follow), NULL,
		.help = "put nothing on the packet path, and count only what a sample shows" },
	[OPTION_AUDIT] = { "audit", TYPE_SWITCH, FOR(SERVE), AT(audit), NULL,
		.help = "whenever a service exits, print the requests that it left unanswered" },
	[OPTION_KUBERNETES] = { "kubernetes", TYPE_SWITCH, FOR(SERVE), AT(kubernetes), NULL,
		.help = "answer /drain on port 9753 of each pod of this node" },
	[OPTION_LISTEN] = { "listen", TYPE_ADDRESS, FOR(SERVE), AT(listen), "ADDR:PORT",
		.help = "for /metrics, /healthz and the hooks of hostNetwork pods (" LISTEN_DEFAULT ")" },
	[OPTION_WATCH_PODS] = { "watch-pods", TYPE_LIST, FOR(SERVE), 0, "NAMESPACE[/NAME]",
		.help = "only those pods; with wildcards, or a UID; can be repeated" },
	[OPTION_SKIP_PODS] = { "skip-pods", TYPE_LIST, FOR(SERVE), 0, "NAMESPACE[/NAME]",
		.help = "leave out these pods; written as for --watch-pods" },
	[OPTION_POD_RULE] = { "pod-rule", TYPE_LIST, FOR(SERVE), 0, "PODS:OPTION=VALUE[&...]",
		.help = "options for the hooks of some pods, as in shop/worker-*:ignore-port=9090" },
	[OPTION_HOOK_FROM] = { "hook-from", TYPE_LIST, FOR(SERVE), 0, "ADDR[/BITS]",
		.help = "may call a hook besides the node, as a service mesh does; can be repeated" },
	[OPTION_POD_EVENTS] = { "pod-events", TYPE_TEXT, FOR(SERVE), AT(pod_events), "PATH",
		.help = "post an Event on a pod whose drain cut work, with the token and ca.crt in there" },
	[OPTION_READY] = { "ready", TYPE_SWITCH, FOR(SERVE), AT(ready), NULL,
		.help = "serve nothing; exit 0 if an agent that uses this state directory is ready" },
	[OPTION_POD_LOGS] = { "pod-logs", TYPE_TEXT, FOR(SERVE) | FOR(TOP), AT(pod_logs), "PATH",
		.help = "the kubelet's directory of logs, whose listing names the pods (/var/log/pods)" },
	[OPTION_MAX_TIMEOUT] = { "max-timeout", TYPE_DURATION, FOR(SERVE), AT(max_timeout_ns), "D",
		.help = "a hook that asks for a longer timeout gets this (1h)" },
	[OPTION_TIMEOUT] = { "timeout", TYPE_LIMIT, FOR_HOOKS, AT(timeout_ns), "D",
		.help = "the longest wait for the drain, or infinity (300s; 25s for a hook)" },
	[OPTION_ON_TIMEOUT] = { "on-timeout", TYPE_CHOICE, FOR_DRAINS, AT(on_timeout), "force|leave|abort",
		.help = "then: signal and kill (stop, run), stay gated (suspend), reopen (wait)" },
	[OPTION_NOW] = { "now", TYPE_SWITCH, FOR_SIGNALS, AT(now), NULL,
		.help = "skip the wait" },
	[OPTION_GATE] = { "gate", TYPE_CHOICE, FOR_DRAINS, AT(gate), "refuse|hold|open",
		.help = "new connections are refused, kept retrying, or let in (refuse; open for wait)" },
	[OPTION_HOLD_FOR] = { "hold-for", TYPE_DURATION, FOR_SIGNALS, AT(hold_for_ns), "D",
		.help = "with --gate hold: how long after the stop they wait for a successor (30s)" },
	[OPTION_SETTLE] = { "settle", TYPE_DURATION, FOR_HOOKS, AT(settle_ns), "D",
		.help = "how long nothing must be in flight (1s; 2s with the gate open)" },
	[OPTION_MIN_WAIT] = { "min-wait", TYPE_DURATION, FOR_HOOKS, AT(min_wait_ns), "D",
		.help = "never finish sooner (0; 5s for a hook)" },
	[OPTION_PROFILE] = { "profile", TYPE_TEXT, FOR_HOOKS | FOR(STATUS), AT(profile), "auto|none|NAME|FILE",
		.help = "what is known about this software; `ebbtide profiles` lists the names (auto)" },
	[OPTION_UNVERIFIED] = { "unverified", TYPE_CHOICE, FOR_SAMPLES, AT(unverified), "report|wait",
		.help = "whether a quiet connection of unknown state holds the drain (report)" },
	[OPTION_UNIX_BUSY] = { "unix-busy", TYPE_LIMIT, FOR_SAMPLES, AT(unix_busy_ns), "D",
		.help = "how long a quiet, accepted Unix connection counts as work (15s)" },
	[OPTION_PRESUME_BUSY] = { "presume-busy", TYPE_LIMIT, FOR_SAMPLES, AT(presume_busy_ns), "D",
		.help = "how long a silent connection with a sign of work, but no proof, counts (15s)" },
	[OPTION_PROTOCOL] = { "protocol", TYPE_LIST, FOR_SAMPLES, 0, "[PORT=]auto|request-reply|http2|stream",
		.help = "what cannot be read is: one exchange at a time, HTTP/2, or a stream (auto)" },
	[OPTION_STREAMS] = { "streams", TYPE_LIMIT, FOR_SAMPLES, AT(streams_ns), "D",
		.help = "the longest that WebSockets and event streams hold the drain (15s; an answer may finish)" },
	[OPTION_NO_ANNOUNCE] = { "no-announce", TYPE_SWITCH, FOR_HOOKS, AT(no_announce), NULL,
		.help = "never edit or add a byte: no `Connection: close`, no GOAWAY" },
	[OPTION_TLS] = { "tls", TYPE_CHOICE, FOR_HOOKS | FOR(TOP), AT(tls), "read|off|announce",
		.help = "count requests inside TLS, or also tell its clients to leave (read; off for watching)" },
	[OPTION_IGNORE_PORT] = { "ignore-port", TYPE_LIST, FOR_SAMPLES, 0, "PORT[-PORT]",
		.help = "ignore connections to this port of the service; each --ignore can be repeated" },
	[OPTION_IGNORE_PEER] = { "ignore-peer", TYPE_LIST, FOR_SAMPLES, 0, "ADDR[/BITS][:PORT]",
		.help = "ignore connections from or to this address" },
	[OPTION_IGNORE_PATH] = { "ignore-path", TYPE_LIST, FOR_SAMPLES, 0, "PATH[*]",
		.help = "ignore HTTP/1 requests for this path" },
	[OPTION_IGNORE_AGENT] = { "ignore-agent", TYPE_LIST, FOR_SAMPLES, 0, "TEXT",
		.help = "ignore HTTP/1 requests with this text in their User-Agent" },
	[OPTION_IGNORE_COMM] = { "ignore-comm", TYPE_LIST, FOR_SAMPLES, 0, "NAME[*]",
		.help = "ignore what a thread or process of this name does" },
	[OPTION_NO_DEFAULT_IGNORES] = { "no-default-ignores", TYPE_SWITCH, FOR_SAMPLES, AT(no_default_ignores), NULL,
		.help = "count GET and HEAD from known health checkers and scrapers as work" },
	[OPTION_MAX_SLEEP] = { "max-sleep", TYPE_LIMIT, FOR_SAMPLES, AT(max_sleep_ns), "D",
		.help = "how long after the last work a sleep or an idle child holds the drain (10s)" },
	[OPTION_CPU_THRESHOLD] = { "cpu-threshold", TYPE_PERCENT, FOR_SAMPLES, AT(cpu_threshold), "PERCENT",
		.help = "a process that uses more of one core is working; or infinity (10)" },
	[OPTION_BUSY_FILE] = { "busy-file", TYPE_LIST, FOR_DRAINS | FOR(STATUS), 0, "PATH",
		.help = "there is work in flight while it exists" },
	[OPTION_CONSUMER] = { "consumer", TYPE_LIST, FOR_SIGNALS | FOR(WAIT), 0, "ADDR:PORT=push|pull",
		.help = "stop taking messages from that broker: push for RabbitMQ, pull for Redis" },
	[OPTION_SIGNAL] = { "signal", TYPE_SIGNAL, FOR_SIGNALS, AT(signal), "SIG",
		.help = "the stop signal, by name or number (TERM, or the container's own)" },
	[OPTION_SIGNAL_TO] = { "signal-to", TYPE_CHOICE, FOR_SIGNALS, AT(signal_to), "main|all",
		.help = "the topmost processes that are not shells first, or all at once (main)" },
	[OPTION_KILL_AFTER] = { "kill-after", TYPE_LIMIT, FOR_SIGNALS, AT(kill_after_ns), "D",
		.help = "from the signal to SIGKILL, or infinity (the rest of the timeout, at least 10s)" },
	[OPTION_USER] = { "user", TYPE_TEXT, FOR(RUN), AT(user), "USER[:GROUP]",
		.help = "start the command as this user, with no capabilities; names or numbers" },
	[OPTION_FROM] = { "from", TYPE_TEXT, FOR(PLAN), AT(from), "PHASE",
		.help = "for run and show: skip the phases before that one" },
	[OPTION_ON_SIGNAL] = { "on-signal", TYPE_SWITCH, FOR(PLAN), AT(on_signal), NULL,
		.help = "for run: wait for SIGTERM first" },
	[OPTION_REASON] = { "reason", TYPE_TEXT, FOR_DRAINS | FOR(PLAN), AT(reason), "TEXT",
		.help = "why; shown by status and in the report" },
	[OPTION_DETACH] = { "detach", TYPE_SWITCH, FOR_GUARDED, AT(detach), NULL,
		.help = "return once the drain has begun; it goes on outside the target, and logs" },
	[OPTION_JSON] = { "json", TYPE_SWITCH, FOR_ALL, AT(json), NULL,
		.help = "print the result as one line of JSON" },
	[OPTION_QUIET] = { "quiet", TYPE_SWITCH, FOR_ALL, AT(quiet), NULL,
		.help = "print nothing but errors and what --json asks for" },
	[OPTION_DRY_RUN] = { "dry-run", TYPE_SWITCH, FOR(STOP), AT(dry_run), NULL,
		.help = "watch for a few seconds, change nothing, and say what a stop would do" },
	[OPTION_VERBOSE] = { "verbose", TYPE_SWITCH, FOR_ALL, AT(verbose), NULL,
		.help = "explain each decision on stderr; -v for short", .letter = 'v' },
	[OPTION_HELP] = { "help", TYPE_SWITCH, FOR_ALL, AT(help), NULL,
		.help = "show examples and the common options", .letter = 'h' },
	[OPTION_HELP_ALL] = { "help-all", TYPE_SWITCH, FOR_ALL, AT(help_all), NULL,
		.help = "show every option" },
};
/* clang-format on */

int verb_find(const char *name)
{
	for (int verb = 0; verb < VERBS; verb++)
		if (!strcmp(name, verb_names[verb]))
			return verb;
	return -1;
}

int option_find(const char *name)
{
	for (int id = 0; id < OPTIONS; id++)
		if (!strcmp(name, option_specs[id].name))
			return id;
	return -1;
}

int option_refuse(enum option_id id, const char *text, const char *advice)
{
	return fail(-EINVAL, "--%s cannot be '%.80s': %s", option_specs[id].name, text, advice);
}
