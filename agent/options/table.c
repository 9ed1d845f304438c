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

/* --help-all prints `brief` as the first sentence, and `help` goes on from there. */
/* clang-format off */
const struct option_spec option_specs[OPTIONS] = {
	[OPTION_CGROUP] = { "cgroup", TYPE_TEXT, FOR_TARGETS, AT(cgroup), "PATH",
		.group = GROUP_TARGET,
		.brief = "Target a cgroup by its path",
		.help = "Give a path from the cgroup v2 root, such as /shop/web, or the path of "
			"its directory." },
	[OPTION_PID] = { "pid", TYPE_PID, FOR_TARGETS, AT(pid), "N",
		.group = GROUP_TARGET,
		.brief = "Target the cgroup that a process is in",
		.help = "A drain refuses it if the cgroup also holds unrelated processes, unless "
			"you add --broad." },
	[OPTION_UNIT] = { "unit", TYPE_TEXT, FOR_TARGETS, AT(unit), "NAME",
		.group = GROUP_TARGET,
		.brief = "Target a systemd unit",
		.help = "After a stop, the unit stays stopped, whatever its Restart= says." },
	[OPTION_CONTAINER] = { "container", TYPE_TEXT, FOR_TARGETS, AT(container), "NAME",
		.group = GROUP_TARGET,
		.brief = "Target a container",
		.help = "Give its Docker or Podman name or, for any runtime, the start of its id." },
	[OPTION_POD] = { "pod", TYPE_TEXT, FOR_TARGETS, AT(pod), "UID",
		.group = GROUP_TARGET,
		.brief = "Target a Kubernetes pod on this node",
		.help = "Give the start of its UID, not its name." },
	[OPTION_SELF] = { "self", TYPE_SWITCH, FOR_TARGETS, AT(self), NULL,
		.group = GROUP_TARGET,
		.brief = "Target the cgroup that this command runs in",
		.help = "Use it in a service's own hook or script. ebbtide spares itself." },
	[OPTION_ALL] = { "all", TYPE_SWITCH, FOR(RESUME), AT(all), NULL,
		.group = GROUP_TARGET, .common = FOR(RESUME),
		.brief = "Reopen every service, in place of one target",
		.help = "That is each one that was suspended, or left gated by --on-timeout "
			"leave." },
	[OPTION_UNDER] = { "under", TYPE_TEXT, FOR_TARGETS, AT(under), "PATH",
		.group = GROUP_TARGET, .common = FOR(TOP) | FOR(SERVE),
		.brief = "Look for services only below this cgroup",
		.help = "It limits the search for a unit, container or pod, and what top and "
			"serve watch.",
		.by_default = "the whole cgroup tree" },
	[OPTION_BROAD] = { "broad", TYPE_SWITCH, FOR_GUARDED | FOR(RESUME) | FOR(STATUS) | FOR(DOCTOR), AT(broad), NULL,
		.group = GROUP_TARGET,
		.brief = "Allow a target that may hold several services",
		.help = "Without it, a drain refuses a slice, a login session, and a cgroup that "
			"holds processes unrelated to --pid. The machine's root cgroup is always "
			"refused." },
	[OPTION_INTERVAL] = { "interval", TYPE_DURATION, FOR(TOP), AT(interval_ns), "D",
		.group = GROUP_WATCHING, .common = FOR(TOP),
		.brief = "Take a sample this often",
		.help = "The least is 10ms.",
		.by_default = "1s" },
	[OPTION_COUNT] = { "count", TYPE_COUNT, FOR(TOP), AT(count), "N",
		.group = GROUP_WATCHING, .common = FOR(TOP),
		.brief = "Exit after this many samples",
		.help = "With --json, this suits a script.",
		.by_default = "no limit" },
	[OPTION_NO_FOLLOW] = { "no-follow", TYPE_SWITCH, FOR(TOP) | FOR(SERVE), AT(no_follow), NULL,
		.group = GROUP_WATCHING, .common = FOR(TOP) | FOR(SERVE),
		.brief = "Attach nothing to the services' packets",
		.help = "Watching then adds no cost to a request, but there are no request rates, "
			"and ebbtide counts only what each sample shows." },
	[OPTION_AUDIT] = { "audit", TYPE_SWITCH, FOR(SERVE), AT(audit), NULL,
		.group = GROUP_WATCHING, .common = FOR(SERVE),
		.brief = "Report the requests that each exit drops",
		.help = "Whenever a watched service exits, print a line of JSON with the requests "
			"that it left unanswered." },
	[OPTION_KUBERNETES] = { "kubernetes", TYPE_SWITCH, FOR(SERVE), AT(kubernetes), NULL,
		.group = GROUP_KUBERNETES, .common = FOR(SERVE),
		.brief = "Answer the preStop hooks of this node's pods",
		.help = "A hook is a GET of /drain on port 9753 of the pod. The reply comes once "
			"the pod has drained." },
	[OPTION_LISTEN] = { "listen", TYPE_ADDRESS, FOR(SERVE), AT(listen), "ADDR:PORT",
		.group = GROUP_WATCHING, .common = FOR(SERVE),
		.brief = "Serve /metrics here, not on " LISTEN_DEFAULT,
		.help = "The same address serves /healthz, and the hooks of hostNetwork pods.",
		.by_default = LISTEN_DEFAULT },
	[OPTION_WATCH_PODS] = { "watch-pods", TYPE_LIST, FOR(SERVE), 0, "NAMESPACE[/NAME]",
		.group = GROUP_KUBERNETES,
		.brief = "Serve only these pods",
		.help = "Give a namespace, a pattern such as shop/web-*, or a UID. Repeat it, or "
			"use commas, to give several.",
		.by_default = "every pod" },
	[OPTION_SKIP_PODS] = { "skip-pods", TYPE_LIST, FOR(SERVE), 0, "NAMESPACE[/NAME]",
		.group = GROUP_KUBERNETES,
		.brief = "Leave out these pods",
		.help = "Write them as for --watch-pods." },
	[OPTION_POD_RULE] = { "pod-rule", TYPE_LIST, FOR(SERVE), 0, "PODS:OPTION=VALUE[&...]",
		.group = GROUP_KUBERNETES,
		.brief = "Set options for the hooks of some pods",
		.help = "An example is 'shop/worker-*:ignore-port=9090&settle=1s'. Repeat it to "
			"give several rules." },
	[OPTION_HOOK_FROM] = { "hook-from", TYPE_LIST, FOR(SERVE), 0, "ADDR[/BITS]",
		.group = GROUP_KUBERNETES,
		.brief = "Accept hooks from this address too",
		.help = "Otherwise only the node may call a hook. A service mesh relays the call "
			"from an address of its own. Repeat it, or use commas, to give several." },
	[OPTION_POD_EVENTS] = { "pod-events", TYPE_TEXT, FOR(SERVE), AT(pod_events), "PATH",
		.group = GROUP_KUBERNETES,
		.brief = "Post an Event on a pod whose drain cut work",
		.help = "PATH is a directory with a service account's token and ca.crt." },
	[OPTION_READY] = { "ready", TYPE_SWITCH, FOR(SERVE), AT(ready), NULL,
		.group = GROUP_KUBERNETES,
		.brief = "Check whether an agent is ready, and serve nothing",
		.help = "Exit 0 if an agent that uses the same state directory is ready, and 1 if "
			"not. It is meant for a readiness probe." },
	[OPTION_POD_LOGS] = { "pod-logs", TYPE_TEXT, FOR(SERVE) | FOR(TOP), AT(pod_logs), "PATH",
		.group = GROUP_KUBERNETES,
		.brief = "Learn the pods' names from this directory",
		.help = "It is the kubelet's directory of logs. ebbtide only lists it, and reads "
			"no log.",
		.by_default = "/var/log/pods" },
	[OPTION_MAX_TIMEOUT] = { "max-timeout", TYPE_DURATION, FOR(SERVE), AT(max_timeout_ns), "D",
		.group = GROUP_KUBERNETES,
		.brief = "Limit the timeout that a hook may ask for",
		.help = "A hook that asks for more gets this much.",
		.by_default = "1h" },
	[OPTION_TIMEOUT] = { "timeout", TYPE_LIMIT, FOR_HOOKS, AT(timeout_ns), "D",
		.group = GROUP_WAITING, .common = FOR_DRAINS,
		.brief = "Wait no longer than this for the work",
		.help = "It is a limit, not a delay: the drain ends as soon as the work has. "
			"Write infinity for no limit.",
		.by_default = "300s; 25s for a hook, and for run and wait --self in a pod; 5s for "
			      "run as a Docker or Podman entrypoint" },
	[OPTION_ON_TIMEOUT] = { "on-timeout", TYPE_CHOICE, FOR_DRAINS, AT(on_timeout), "force|leave|abort",
		.group = GROUP_WAITING, .common = FOR(STOP) | FOR(SUSPEND),
		.brief = "What to do at the timeout",
		.help = "With force, ebbtide stops the service anyway, which may cut work. With "
			"leave, the service runs on but refuses new connections until `ebbtide "
			"resume`. With abort, it accepts them again.",
		.by_default = "force for stop and run; leave for suspend; always abort for wait" },
	[OPTION_NOW] = { "now", TYPE_SWITCH, FOR_SIGNALS, AT(now), NULL,
		.group = GROUP_WAITING, .common = FOR(STOP),
		.brief = "Skip the wait, even if that cuts work",
		.help = "The stop signal goes out at once, and the report lists what was in "
			"flight." },
	[OPTION_GATE] = { "gate", TYPE_CHOICE, FOR_DRAINS, AT(gate), "refuse|hold|open",
		.group = GROUP_CLIENTS, .common = FOR(WAIT),
		.brief = "What new connections meet",
		.help = "With refuse, they fail at once, so that a load balancer tries another "
			"server. With hold, clients keep retrying until a successor listens. With "
			"open, they are let in.",
		.by_default = "refuse; open for wait, and for run in a pod" },
	[OPTION_HOLD_FOR] = { "hold-for", TYPE_DURATION, FOR_SIGNALS, AT(hold_for_ns), "D",
		.group = GROUP_CLIENTS,
		.brief = "Keep held clients waiting this long after the stop",
		.help = "It needs --gate hold. If no successor listens by then, they are refused.",
		.by_default = "30s" },
	[OPTION_SETTLE] = { "settle", TYPE_DURATION, FOR_HOOKS, AT(settle_ns), "D",
		.group = GROUP_WAITING, .common = FOR(WAIT) | FOR(SUSPEND),
		.brief = "How long the service must stay quiet",
		.help = "It has drained once nothing has been in flight for this long. Raise it "
			"if the service pauses between the steps of its work.",
		.by_default = "1s; 2s with the gate open" },
	[OPTION_MIN_WAIT] = { "min-wait", TYPE_DURATION, FOR_HOOKS, AT(min_wait_ns), "D",
		.group = GROUP_WAITING, .common = FOR(WAIT),
		.brief = "Wait at least this long, even if it is idle",
		.help = "This gives a load balancer time to stop sending traffic.",
		.by_default = "0; 5s for a hook, and for run and wait --self in a pod" },
	[OPTION_PROFILE] = { "profile", TYPE_TEXT, FOR_HOOKS | FOR(STATUS), AT(profile), "auto|none|NAME|FILE",
		.group = GROUP_PROCEDURE,
		.brief = "Choose what to assume about the program",
		.help = "A profile says, for example, which signal stops it gracefully. With "
			"auto, ebbtide recognises the program by itself. `ebbtide profiles` lists "
			"the names. Any option that you give wins over the profile.",
		.by_default = "auto" },
	[OPTION_UNVERIFIED] = { "unverified", TYPE_CHOICE, FOR_SAMPLES, AT(unverified), "report|wait",
		.group = GROUP_WORK,
		.brief = "Choose whether to wait for what only looks idle",
		.help = "Some quiet connections cannot be proven idle, such as one that has been "
			"silent since before ebbtide began. With report, the report lists them as "
			"doubts. With wait, the drain waits for them.",
		.by_default = "report" },
	[OPTION_UNIX_BUSY] = { "unix-busy", TYPE_LIMIT, FOR_SAMPLES, AT(unix_busy_ns), "D",
		.group = GROUP_WORK,
		.brief = "Count a quiet Unix connection as work for this long",
		.help = "ebbtide cannot read the requests on a Unix socket, so it allows time for "
			"a slow one. It may be infinity.",
		.by_default = "15s" },
	[OPTION_PRESUME_BUSY] = { "presume-busy", TYPE_LIMIT, FOR_SAMPLES, AT(presume_busy_ns), "D",
		.group = GROUP_WORK,
		.brief = "Wait this long for a connection that may be busy",
		.help = "It applies to a silent connection that shows a sign of work, but no "
			"proof. Some signs get twice this time. It may be infinity.",
		.by_default = "15s" },
	[OPTION_PROTOCOL] = { "protocol", TYPE_LIST, FOR_SAMPLES, 0, "[PORT=]auto|request-reply|http2|stream",
		.group = GROUP_WORK,
		.brief = "Say what is spoken on a port that ebbtide cannot read",
		.help = "An example is 443=request-reply, for one request at a time. Use http2 "
			"for HTTP/2 and gRPC, and stream for traffic with no end. With no PORT, "
			"it applies to every port. Repeat it, or use commas, to give several.",
		.by_default = "auto" },
	[OPTION_STREAMS] = { "streams", TYPE_LIMIT, FOR_SAMPLES, AT(streams_ns), "D",
		.group = GROUP_WORK,
		.brief = "Wait this long for WebSockets and event streams",
		.help = "They may never end by themselves, so they hold a drain only for a while. "
			"It may be infinity.",
		.by_default = "15s, but a stream that is answering a request may take longer" },
	[OPTION_NO_ANNOUNCE] = { "no-announce", TYPE_SWITCH, FOR_HOOKS, AT(no_announce), NULL,
		.group = GROUP_CLIENTS,
		.brief = "Do not tell clients to leave",
		.help = "ebbtide then never edits or adds a byte: no `Connection: close`, and no "
			"HTTP/2 GOAWAY. A busy keep-alive client may hold the drain until the "
			"timeout." },
	[OPTION_TLS] = { "tls", TYPE_CHOICE, FOR_HOOKS | FOR(TOP), AT(tls), "read|off|announce",
		.group = GROUP_CLIENTS, .common = FOR(TOP),
		.brief = "What to do inside TLS",
		.help = "With read, ebbtide counts requests by probing the service's TLS library. "
			"With announce, it also tells those clients to leave, by editing "
			"responses in the service's memory. With off, it probes nothing.",
		.by_default = "read for drains and hooks; off for watching with top and serve" },
	[OPTION_IGNORE_PORT] = { "ignore-port", TYPE_LIST, FOR_SAMPLES, 0, "PORT[-PORT]",
		.group = GROUP_IGNORES, .common = FOR(STATUS),
		.brief = "Ignore connections to this port of the service",
		.help = "Use it for a metrics or admin port. Repeat it, or use commas, to give "
			"several." },
	[OPTION_IGNORE_PEER] = { "ignore-peer", TYPE_LIST, FOR_SAMPLES, 0, "ADDR[/BITS][:PORT]",
		.group = GROUP_IGNORES,
		.brief = "Ignore connections from or to this address",
		.help = "Give a numeric address or a network, such as 10.0.0.0/24. Repeat it, or "
			"use commas, to give several." },
	[OPTION_IGNORE_PATH] = { "ignore-path", TYPE_LIST, FOR_SAMPLES, 0, "PATH[*]",
		.group = GROUP_IGNORES,
		.brief = "Ignore HTTP/1 requests for this path",
		.help = "Use it for a health check or a long poll. A * at the end matches any "
			"rest. Repeat it, or use commas, to give several." },
	[OPTION_IGNORE_AGENT] = { "ignore-agent", TYPE_LIST, FOR_SAMPLES, 0, "TEXT",
		.group = GROUP_IGNORES,
		.brief = "Ignore HTTP/1 requests with this text in their User-Agent",
		.help = "Case does not matter. Repeat it to give several." },
	[OPTION_IGNORE_COMM] = { "ignore-comm", TYPE_LIST, FOR_SAMPLES, 0, "NAME[*]",
		.group = GROUP_IGNORES,
		.brief = "Ignore what a thread or process of this name does",
		.help = "Give the name that `ps -o comm` shows. A * at the end matches any rest. "
			"Repeat it, or use commas, to give several." },
	[OPTION_NO_DEFAULT_IGNORES] = { "no-default-ignores", TYPE_SWITCH, FOR_SAMPLES, AT(no_default_ignores), NULL,
		.group = GROUP_IGNORES,
		.brief = "Count health checks as work too",
		.help = "Otherwise ebbtide ignores GET and HEAD requests from known health "
			"checkers and scrapers, such as kube-probe and Prometheus." },
	[OPTION_MAX_SLEEP] = { "max-sleep", TYPE_LIMIT, FOR_SAMPLES, AT(max_sleep_ns), "D",
		.group = GROUP_WORK,
		.brief = "Wait this long for a job that is asleep",
		.help = "A sleeping thread or an idle child process may be between two steps of a "
			"job. It holds the drain for this long after the last work. It may be "
			"infinity.",
		.by_default = "10s" },
	[OPTION_CPU_THRESHOLD] = { "cpu-threshold", TYPE_PERCENT, FOR_SAMPLES, AT(cpu_threshold), "PERCENT",
		.group = GROUP_WORK,
		.brief = "Count a process as working above this use of the CPU",
		.help = "The number is a percentage of one core. With infinity, CPU use never "
			"counts.",
		.by_default = "10" },
	[OPTION_BUSY_FILE] = { "busy-file", TYPE_LIST, FOR_DRAINS | FOR(STATUS), 0, "PATH",
		.group = GROUP_WORK, .common = FOR(WAIT),
		.brief = "Count the service as busy while this file exists",
		.help = "Use it for a job that ebbtide cannot see. Repeat it to give several." },
	[OPTION_CONSUMER] = { "consumer", TYPE_LIST, FOR_SIGNALS | FOR(WAIT), 0, "ADDR:PORT=push|pull",
		.group = GROUP_CLIENTS,
		.brief = "Stop a worker taking new messages from this broker",
		.help = "Write push for RabbitMQ and pull for Redis, as in 10.0.0.7:6379=pull. Do "
			"not use push if the worker acknowledges automatically (auto-ack): "
			"messages would be lost. Repeat it, or use commas, to give several." },
	[OPTION_SIGNAL] = { "signal", TYPE_SIGNAL, FOR_SIGNALS, AT(signal), "SIG",
		.group = GROUP_SIGNALS, .common = FOR_SIGNALS,
		.brief = "Stop the service with this signal",
		.help = "Give a name or a number, such as QUIT or 3.",
		.by_default = "the container's own stop signal, or the profile's, or TERM" },
	[OPTION_SIGNAL_TO] = { "signal-to", TYPE_CHOICE, FOR_SIGNALS, AT(signal_to), "main|all",
		.group = GROUP_SIGNALS,
		.brief = "Choose which processes get the stop signal",
		.help = "With main, it goes to the topmost processes that are not shells, such as "
			"nginx's master, and to the rest once those have exited. With all, it "
			"goes to every process at once.",
		.by_default = "main" },
	[OPTION_KILL_AFTER] = { "kill-after", TYPE_LIMIT, FOR_SIGNALS, AT(kill_after_ns), "D",
		.group = GROUP_SIGNALS, .common = FOR_SIGNALS,
		.brief = "Send SIGKILL this long after the stop signal",
		.help = "This is the time that the service has for its own shutdown. With "
			"infinity, ebbtide never kills.",
		.by_default = "the rest of the timeout, but at least 10s; infinity for run as a "
			      "Docker or Podman entrypoint" },
	[OPTION_USER] = { "user", TYPE_TEXT, FOR(RUN), AT(user), "USER[:GROUP]",
		.group = GROUP_PROCEDURE, .common = FOR(RUN),
		.brief = "Start the command as this user",
		.help = "The command then has no capabilities. Give names or numbers.",
		.by_default = "ebbtide's own user" },
	[OPTION_FROM] = { "from", TYPE_TEXT, FOR(PLAN), AT(from), "PHASE",
		.group = GROUP_PROCEDURE, .common = FOR(PLAN),
		.brief = "Skip the phases before this one",
		.help = "It is for `plan run` and `plan show`.",
		.by_default = "the first phase" },
	[OPTION_ON_SIGNAL] = { "on-signal", TYPE_SWITCH, FOR(PLAN), AT(on_signal), NULL,
		.group = GROUP_PROCEDURE, .common = FOR(PLAN),
		.brief = "Wait for SIGTERM, and only then run the plan",
		.help = "It is for `plan run`." },
	[OPTION_REASON] = { "reason", TYPE_TEXT, FOR_DRAINS | FOR(PLAN), AT(reason), "TEXT",
		.group = GROUP_OUTPUT, .common = FOR(SUSPEND) | FOR(PLAN),
		.brief = "Record why you are doing this",
		.help = "`ebbtide status` and the report show the text." },
	[OPTION_DETACH] = { "detach", TYPE_SWITCH, FOR_GUARDED, AT(detach), NULL,
		.group = GROUP_PROCEDURE,
		.brief = "Return as soon as the drain has begun",
		.help = "The drain goes on in the background, outside the target, and logs its "
			"result. A service can use this to stop itself." },
	[OPTION_JSON] = { "json", TYPE_SWITCH, FOR_ALL, AT(json), NULL,
		.group = GROUP_OUTPUT, .common = FOR_ALL & ~FOR(SERVE),
		.brief = "Print the result as JSON",
		.help = "Each result is one line on stdout." },
	[OPTION_QUIET] = { "quiet", TYPE_SWITCH, FOR_ALL, AT(quiet), NULL,
		.group = GROUP_OUTPUT,
		.brief = "Print no progress, warnings or text report",
		.help = "Errors still appear, and so does what --json or --verbose asks for." },
	[OPTION_DRY_RUN] = { "dry-run", TYPE_SWITCH, FOR(STOP), AT(dry_run), NULL,
		.group = GROUP_PROCEDURE, .common = FOR(STOP),
		.brief = "Say what a stop would do, and change nothing",
		.help = "ebbtide watches for a few seconds. Then it says which processes would "
			"get which signal, which profile applies, what is in flight, and what "
			"would be a guess." },
	[OPTION_VERBOSE] = { "verbose", TYPE_SWITCH, FOR_ALL, AT(verbose), NULL,
		.group = GROUP_OUTPUT, .common = FOR_ALL, .letter = 'v',
		.brief = "Explain each decision on stderr",
		.help = "The lines hold no payloads, so you can paste them into a bug report. It "
			"may also come before the verb." },
	[OPTION_HELP] = { "help", TYPE_SWITCH, FOR_ALL, AT(help), NULL,
		.group = GROUP_OUTPUT, .letter = 'h',
		.brief = "Show examples and the common options",
		.help = "`ebbtide help VERB` does the same." },
	[OPTION_HELP_ALL] = { "help-all", TYPE_SWITCH, FOR_ALL, AT(help_all), NULL,
		.group = GROUP_OUTPUT,
		.brief = "Show every option, with its default",
		.help = "With no verb, it shows the options of all verbs." },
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
