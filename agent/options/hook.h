/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which pods the node agent serves, and what a hook may ask of it. */
#pragma once

#include "base/text.h"
#include "options/options.h"

struct pod_name {
	struct string uid;
	/* The namespace and the name are empty if they are not known. */
	struct string namespace;
	struct string name;
};

/* Returns NAMESPACE/NAME, or the UID if those are not known. */
struct string pod_string(const struct pod_name *pod);

/* A pattern is a UID, a NAMESPACE or NAMESPACE/NAME, and may have wildcards. */
bool pod_matches(const struct pod_name *pod, const char *pattern);
/* Commas or spaces separate the patterns. */
bool pod_matches_any(const struct pod_name *pod, const char *patterns);
bool pod_is_chosen(const struct pod_name *pod, const struct options *agent);

#define HOOK_TIMES 3
#define HOOK_TEXT_BYTES 16384

/* The options of the `wait` that a hook starts. They point into the struct, so never copy it. */
struct hook_terms {
	struct options options;
	bool is_outsiders; /* the caller is not the node, and only --hook-from has let it in */
	struct string times[HOOK_TIMES];
	bool is_taken[HOOK_TIMES];
	bool was_capped;
	enum tls_mode tls_allowed; /* the most that the operator lets this hook do inside TLS */
	char texts[HOOK_TEXT_BYTES]; /* the other values, end to end */
	size_t text_bytes;
};

/*
 * Begin with the agent's options, set those of each pod rule, take each query parameter, then
 * complete. An option or a parameter that fails leaves the terms fit for use.
 */
void hook_terms_begin(struct hook_terms *terms, const struct options *agent);
int hook_terms_set(struct hook_terms *terms, enum option_id id, const char *value);
int hook_terms_take(struct hook_terms *terms, const char *key, const char *value);
int hook_terms_complete(struct hook_terms *terms, const struct options *agent);

/* Whether a drain on the `first` terms counts all the work that the `own` terms do. */
bool hook_terms_cover(const struct options *first, const struct options *own);

/* Returns how long to delay the reply to a hook that can get no drain. */
uint64_t hook_terms_blind_wait_ns(const struct hook_terms *terms);

enum hook_error {
	HOOK_ERROR_PATH,
	HOOK_ERROR_PARAMETER,
	HOOK_ERROR_REQUEST,
	HOOK_ERROR_POD,
	HOOK_ERROR_DRAIN,
	HOOK_ERROR_FORBIDDEN,
	HOOK_ERROR_LIMIT,
	HOOK_ERROR_LOG,
	HOOK_ERROR_EVENT,
	HOOK_ERRORS
};
