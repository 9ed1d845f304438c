// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Completes a set of options with its defaults, and checks that they fit together. */
#include "options/options.h"

#include <ctype.h>
#include <event2/util.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>

#include "base/auto.h"
#include "base/duration.h"
#include "base/memory.h"
#include "options/rules.h"

#define INTERVAL_MIN_NS (10 * MS_NS)
#define PROFILE_NAME_BYTES_MAX 64

static void options_default(struct options *options)
{
	const char *const *given = options->given;
	enum verb verb = options->verb;
	/* A pod's endpoints are withdrawn only after its hook has begun, so traffic still comes. */
	bool is_hook =
		verb == VERB_SERVE ||
		(options->in_pod && (verb == VERB_RUN || (verb == VERB_WAIT && options->self)));

	if (!given[OPTION_TIMEOUT])
		options->timeout_ns = (is_hook ? 25 : 300) * SECOND_NS;
	if (!given[OPTION_MIN_WAIT] && is_hook)
		options->min_wait_ns = MIN(5 * SECOND_NS, options->timeout_ns);
	if (!given[OPTION_GATE] && (is_hook || verb == VERB_WAIT))
		options->gate = GATE_OPEN;
	if (!given[OPTION_SETTLE])
		options->settle_ns = (options->gate == GATE_OPEN ? 2 : 1) * SECOND_NS;
	if (!given[OPTION_ON_TIMEOUT] && verb == VERB_WAIT)
		options->on_timeout = ON_TIMEOUT_ABORT;
	if (!given[OPTION_ON_TIMEOUT] && verb == VERB_SUSPEND)
		options->on_timeout = ON_TIMEOUT_LEAVE;
	if (!given[OPTION_HOLD_FOR])
		options->hold_for_ns = 30 * SECOND_NS;
	if (!given[OPTION_UNIX_BUSY])
		options->unix_busy_ns = 15 * SECOND_NS;
	if (!given[OPTION_PRESUME_BUSY])
		options->presume_busy_ns = 15 * SECOND_NS;
	if (!given[OPTION_STREAMS])
		options->streams_ns = 15 * SECOND_NS;
	if (!given[OPTION_TLS] && (verb == VERB_TOP || verb == VERB_SERVE))
		options->tls = TLS_OFF;
	if (!given[OPTION_MAX_SLEEP])
		options->max_sleep_ns = 10 * SECOND_NS;
	if (!given[OPTION_CPU_THRESHOLD])
		options->cpu_threshold = 10;
	if (!given[OPTION_SIGNAL])
		options->signal = SIGTERM;
	if (!given[OPTION_INTERVAL])
		options->interval_ns = SECOND_NS;
	if (!given[OPTION_LISTEN])
		evutil_parse_sockaddr_port(LISTEN_DEFAULT, (struct sockaddr *)&options->listen,
					   &(int){ sizeof(options->listen) });
	if (!given[OPTION_POD_LOGS])
		options->pod_logs = "/var/log/pods";
	if (!given[OPTION_MAX_TIMEOUT])
		options->max_timeout_ns = 3600 * SECOND_NS;
}

static int tls_mode_complete(struct options *options)
{
	if (options->no_follow && options->tls != TLS_OFF && !options->kubernetes)
		return fail(-EINVAL,
			    "--tls %s needs the packet programs, and --no-follow forbids "
			    "them: drop one of the two",
			    options->tls == TLS_READ ? "read" : "announce");
	if (options->tls != TLS_ANNOUNCE)
		return 0;
	if (options->verb == VERB_TOP)
		return fail(-EINVAL, "top only watches, and never tells a client to leave: "
				     "use --tls read");
	if (options->no_announce)
		return fail(-EINVAL, "--tls announce edits responses, and --no-announce forbids "
				     "that: drop one of them");
	if (options->verb != VERB_SERVE)
		return 0;
	if (!options->kubernetes)
		return fail(-EINVAL, "--tls announce is for hooks, and does nothing without "
				     "--kubernetes: add that, or use --tls read");
	/* Outside a hook, nothing is edited. */
	options->tls = TLS_READ;
	return 0;
}

int options_complete(struct options *options)
{
	enum verb verb = options->verb;
	struct rules rules;

	options_default(options);
	if (!options->timeout_ns)
		return fail(-EINVAL, "--timeout must be positive: write infinity for no limit, "
				     "or use `stop --now` to skip the wait");
	if (options->interval_ns < INTERVAL_MIN_NS)
		return fail(-EINVAL, "--interval is too short: the least is 10ms");
	if (options->max_timeout_ns < MS_NS)
		return fail(-EINVAL, "--max-timeout must be positive: the least is 1ms");
	if (options->min_wait_ns > options->timeout_ns)
		return fail(-EINVAL, "--min-wait is longer than the timeout of %s: raise --timeout",
			    duration_string(options->timeout_ns).text);
	if (verb == VERB_WAIT && options->on_timeout != ON_TIMEOUT_ABORT)
		return fail(-EINVAL, "wait never signals and leaves no gate, so --on-timeout can "
				     "only be abort: use stop or suspend");
	if (verb == VERB_SUSPEND && options->on_timeout == ON_TIMEOUT_FORCE)
		return fail(-EINVAL,
			    "suspend never signals: use --on-timeout leave or abort, or stop");
	if (verb == VERB_SUSPEND && options->gate != GATE_REFUSE)
		return fail(-EINVAL, "a suspended gate can only refuse new connections: drop "
				     "--gate, or use wait or stop");
	if (options->given[OPTION_HOLD_FOR] && options->gate != GATE_HOLD)
		return fail(-EINVAL, "--hold-for does nothing without --gate hold: add that");
	if (options->given[OPTION_CONSUMER] && options->on_timeout == ON_TIMEOUT_LEAVE)
		return fail(
			-EINVAL,
			"--consumer cannot outlast ebbtide, as a worker that died behind it would "
			"lose a message: use --on-timeout force or abort");
	if (options->audit && options->no_follow)
		return fail(-EINVAL, "--audit sees a lost request only on the packet path, which "
				     "--no-follow leaves alone: drop one of them");
	return tls_mode_complete(options) ?: rules_build(&rules, options);
}

int options_count_targets(const struct options *options)
{
	int count = 0;

	for (int id = 0; option_names_target(id); id++) {
		const char *text = options->given[id];

		count += text != NULL;
		if (text && option_specs[id].type == TYPE_TEXT && !text[strspn(text, " \t\r\n")])
			return fail(-EINVAL, "--%s is empty: give its %s", option_specs[id].name,
				    option_specs[id].value);
	}
	return count;
}

char *option_path(const struct options *options, const char *typed)
{
	AUTO_FREE char *path = text_trimmed(typed);
	const char *directory = *path == '/' ? NULL : options->directory;
	char *whole = NULL;

	if (asprintf(&whole, "%s%s%s", directory ?: "", directory ? "/" : "", path) < 0)
		whole = NULL;
	return must(whole);
}

bool profile_is_name(const char *text)
{
	AUTO_FREE char *name = text_trimmed(text);

	for (const char *each = name; *each; each++)
		if (!isalnum((unsigned char)*each) && (each == name || !strchr("._+-", *each)))
			return false;
	return *name && strlen(name) <= PROFILE_NAME_BYTES_MAX && !text_ends_with(name, ".yaml") &&
	       !text_ends_with(name, ".yml");
}

enum strength options_strength(const struct options *options)
{
	if (options->verb == VERB_WAIT)
		return STRENGTH_WAIT;
	if (options->verb == VERB_SUSPEND)
		return STRENGTH_SUSPEND;
	return options->now ? STRENGTH_STOP_NOW : STRENGTH_STOP;
}
