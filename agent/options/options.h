/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The verbs, and one table of options from which flags, help and a joiner's request are read. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>

enum verb {
	VERB_STOP,
	VERB_WAIT,
	VERB_RUN,
	VERB_SUSPEND,
	VERB_RESUME,
	VERB_STATUS,
	VERB_TOP,
	VERB_SERVE,
	VERB_PLAN,
	VERB_PROFILES,
	VERB_DOCTOR,
	VERBS
};

/* The bit of a verb in option_spec.verbs. */
#define FOR(verb) (1U << VERB_##verb)

static inline bool verb_takes_many_targets(enum verb verb)
{
	return verb == VERB_TOP || verb == VERB_SERVE;
}

extern const char *const verb_names[VERBS];

/* Returns -1 for an unknown name. */
int verb_find(const char *name);

enum option_id {
	OPTION_CGROUP,
	OPTION_PID,
	OPTION_UNIT,
	OPTION_CONTAINER,
	OPTION_POD,
	OPTION_SELF,
	OPTION_ALL,
	OPTION_UNDER,
	OPTION_BROAD,
	OPTION_INTERVAL,
	OPTION_COUNT,
	OPTION_NO_FOLLOW,
	OPTION_AUDIT,
	OPTION_KUBERNETES,
	OPTION_LISTEN,
	OPTION_WATCH_PODS,
	OPTION_SKIP_PODS,
	OPTION_POD_RULE,
	OPTION_HOOK_FROM,
	OPTION_POD_EVENTS,
	OPTION_READY,
	OPTION_POD_LOGS,
	OPTION_MAX_TIMEOUT,
	OPTION_TIMEOUT,
	OPTION_ON_TIMEOUT,
	OPTION_NOW,
	OPTION_GATE,
	OPTION_HOLD_FOR,
	OPTION_SETTLE,
	OPTION_MIN_WAIT,
	OPTION_PROFILE,
	OPTION_UNVERIFIED,
	OPTION_UNIX_BUSY,
	OPTION_PRESUME_BUSY,
	OPTION_PROTOCOL,
	OPTION_STREAMS,
	OPTION_NO_ANNOUNCE,
	OPTION_TLS,
	OPTION_IGNORE_PORT,
	OPTION_IGNORE_PEER,
	OPTION_IGNORE_PATH,
	OPTION_IGNORE_AGENT,
	OPTION_IGNORE_COMM,
	OPTION_NO_DEFAULT_IGNORES,
	OPTION_MAX_SLEEP,
	OPTION_CPU_THRESHOLD,
	OPTION_BUSY_FILE,
	OPTION_CONSUMER,
	OPTION_SIGNAL,
	OPTION_SIGNAL_TO,
	OPTION_KILL_AFTER,
	OPTION_USER,
	OPTION_FROM,
	OPTION_ON_SIGNAL,
	OPTION_REASON,
	OPTION_DETACH,
	OPTION_JSON,
	OPTION_QUIET,
	OPTION_DRY_RUN,
	OPTION_VERBOSE,
	OPTION_HELP,
	OPTION_HELP_ALL,
	OPTIONS
};

static inline bool option_names_target(enum option_id id)
{
	return id <= OPTION_ALL;
}

/* These concern only the command that is typed. No plan, hook or other ebbtide gets them. */
static inline bool option_is_local(enum option_id id)
{
	return id >= OPTION_DRY_RUN;
}

/* The members of each enum are in the order of the choices in its option_spec.value. */
enum on_timeout { ON_TIMEOUT_FORCE, ON_TIMEOUT_LEAVE, ON_TIMEOUT_ABORT };
enum gate_mode { GATE_REFUSE, GATE_HOLD, GATE_OPEN };
enum unverified { UNVERIFIED_REPORT, UNVERIFIED_WAIT };
enum tls_mode { TLS_READ, TLS_OFF, TLS_ANNOUNCE, TLS_MODES };
enum signal_to { SIGNAL_TO_MAIN, SIGNAL_TO_ALL };

/* A plan pauses the drain to run tasks between the wait and the signal. Sampling goes on. */
enum pause { PAUSE_NEVER, PAUSE_IF_CUTTING, PAUSE_ALWAYS };

#define LISTED_MAX 128
#define LISTEN_DEFAULT "127.0.0.1:9753"

/* One use of an option that can be repeated. */
struct listed {
	enum option_id id;
	const char *text;
};

/* The file that --profile stands for, as its caller has read it. Both strings are borrowed. */
struct profile_file {
	const char *path; /* NULL if there is no such file */
	const char *bytes;
	size_t length;
};

/* Who has called the hook that `serve` runs with these options. */
enum served_for { SERVED_FOR_NOBODY, SERVED_FOR_NODE, SERVED_FOR_OUTSIDER };

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order of the table. */
struct options {
	enum verb verb;
	bool in_pod;
	enum served_for served_for;
	enum pause pause;
	const char *directory; /* the caller's working directory; borrowed */
	const char *given[OPTIONS]; /* the text as typed, borrowed; NULL if not given */
	struct listed listed[LISTED_MAX];
	size_t listed_count;
	struct profile_file profile_file;
	unsigned int served_protocol; /* an enum protocol; only a profile sets it */

	const char *cgroup;
	int pid;
	const char *unit;
	const char *container;
	const char *pod;
	bool self;
	bool all;
	const char *under;
	bool broad;
	uint64_t interval_ns;
	int count; /* 0 for no limit */
	bool no_follow;
	bool audit;
	bool kubernetes;
	struct sockaddr_storage listen;
	const char *pod_events;
	bool ready;
	const char *pod_logs;
	uint64_t max_timeout_ns;
	uint64_t timeout_ns;
	enum on_timeout on_timeout;
	bool now;
	enum gate_mode gate;
	uint64_t hold_for_ns;
	uint64_t settle_ns;
	uint64_t min_wait_ns;
	const char *profile; /* NULL means auto */
	enum unverified unverified;
	uint64_t unix_busy_ns;
	uint64_t presume_busy_ns;
	uint64_t streams_ns;
	bool no_announce;
	enum tls_mode tls; /* for `serve`, how it watches; its hooks go by the given text */
	bool no_default_ignores;
	uint64_t max_sleep_ns;
	double cpu_threshold; /* in per cent of a core */
	int signal;
	enum signal_to signal_to;
	uint64_t kill_after_ns; /* valid only if given; see judge_kill_ns() */
	const char *user;
	const char *from;
	bool on_signal;
	const char *reason;
	bool detach;
	bool json;
	bool quiet;
	bool dry_run;
	bool verbose;
	bool help;
	bool help_all;
};

enum option_type {
	TYPE_SWITCH,
	TYPE_TEXT,
	TYPE_LIST, /* the option can be repeated, and has no field of its own */
	TYPE_PID,
	TYPE_COUNT,
	TYPE_SIGNAL,
	TYPE_CHOICE,
	TYPE_PERCENT,
	TYPE_ADDRESS,
	TYPE_DURATION,
	TYPE_LIMIT, /* a duration, or infinity */
};

/* The headings of --help-all and the man page, in their order. */
enum option_group {
	GROUP_TARGET,
	GROUP_PROCEDURE,
	GROUP_WAITING,
	GROUP_CLIENTS,
	GROUP_SIGNALS,
	GROUP_WORK,
	GROUP_IGNORES,
	GROUP_WATCHING,
	GROUP_KUBERNETES,
	GROUP_OUTPUT,
	OPTION_GROUPS
};

struct option_spec {
	const char *name;
	enum option_type type;
	unsigned int verbs; /* a bit for each verb that takes it */
	size_t offset;
	const char *value; /* the value's name in the help; for a choice, "a|b" */
	enum option_group group;
	const char *help; /* whole sentences, for --help-all and the man page */
	const char *by_default; /* the default in words; NULL if there is none */
	const char *brief; /* a few words, for --help and the completions */
	unsigned int common; /* a bit for each verb whose --help lists it */
	char letter; /* its short form; 0 if there is none */
};

extern const struct option_spec option_specs[OPTIONS];
extern const char *const tls_mode_names[TLS_MODES];

static inline bool option_applies(enum option_id id, enum verb verb)
{
	return option_specs[id].verbs & 1U << verb;
}

/* Returns -1 for an unknown name. */
int option_find(const char *name);

/* Fails with a message that quotes `text`. */
int option_refuse(enum option_id id, const char *text, const char *advice);

/* Start from `{ .verb, .in_pod }`, set what was given, then complete. Both fail() on bad input. */
int options_set(struct options *options, enum option_id id, const char *text);
int options_complete(struct options *options);

/* Counts the given options that name a target. Fails if one of them is empty. */
int options_count_targets(const struct options *options);

/* Resolves a relative path against the caller's directory. Free the result. */
char *option_path(const struct options *options, const char *typed);

/* Whether the text is spelt like the name of a profile, or like `auto` or `none`, and not a path.
 */
bool profile_is_name(const char *text);

/* When two callers drain one target, the stronger request applies. */
enum strength { STRENGTH_WAIT, STRENGTH_SUSPEND, STRENGTH_STOP, STRENGTH_STOP_NOW };

enum strength options_strength(const struct options *options);
