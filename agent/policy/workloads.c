// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "policy/workloads.h"

#include <string.h>

/* Kubernetes makes its random suffixes and its hashes of these, so that they spell no words. */
#define GENERATED "bcdfghjklmnpqrstvwxz2456789"
#define DIGITS "0123456789"

#define SUFFIX_LENGTH 5
#define HASH_LENGTH_MIN 6
#define HASH_LENGTH_MAX 10
#define GENERATED_NAME_MAX 63

/* Takes off the last part, if it is of these characters and has such a length. */
static bool part_remove(char *name, const char *characters, size_t least, size_t most)
{
	char *dash = strrchr(name, '-');
	size_t length = dash ? strlen(dash + 1) : 0;

	if (!dash || length < least || length > most || strspn(dash + 1, characters) != length)
		return false;
	*dash = '\0';
	return true;
}

struct string workload_name(const char *pod_name)
{
	struct string name = string_format("%s", pod_name);

	if (part_remove(name.text, GENERATED, SUFFIX_LENGTH, SUFFIX_LENGTH)) {
		/* Before the suffix is a ReplicaSet's hash, a CronJob's time, or nothing. */
		if (!part_remove(name.text, GENERATED, HASH_LENGTH_MIN, HASH_LENGTH_MAX))
			part_remove(name.text, DIGITS, HASH_LENGTH_MIN, HASH_LENGTH_MAX);
	} else if (strlen(pod_name) == GENERATED_NAME_MAX) {
		/* The name was cut short to make room, and the suffix follows with no dash. */
		if (!part_remove(name.text, GENERATED, SUFFIX_LENGTH,
				 SUFFIX_LENGTH + HASH_LENGTH_MAX))
			name.text[GENERATED_NAME_MAX - SUFFIX_LENGTH] = '\0';
	} else {
		part_remove(name.text, DIGITS, 1, SUFFIX_LENGTH);
	}
	return name;
}

static void workloads_expire(struct workloads *workloads, uint64_t now_ns)
{
	for (size_t i = workloads->count; i--;) {
		struct workload **each = &workloads->items[i];

		if (!(*each)->pods && now_ns >= (*each)->left_ns + WORKLOAD_KEPT_NS) {
			free(*each);
			vector_remove(workloads, each);
		}
	}
}

/* Pods that never call a hook, such as those of a CI system, must not use up the entries. */
static bool workloads_evict_unused(struct workloads *workloads)
{
	static const uint64_t none[OUTCOME_ERROR + 1];

	vector_each(each, workloads)
		if (!(*each)->pods && *(*each)->name && !(*each)->lost &&
		    !memcmp((*each)->outcomes, none, sizeof(none))) {
			free(*each);
			vector_remove(workloads, each);
			return true;
		}
	return false;
}

static struct workload *workloads_find(const struct workloads *workloads,
				       const struct workload *wanted)
{
	vector_each(each, workloads)
		if (!strcmp((*each)->namespace, wanted->namespace) &&
		    !strcmp((*each)->name, wanted->name))
			return *each;
	return NULL;
}

struct workload *workloads_enter_named(struct workloads *workloads, const char *namespace,
				       const char *name, uint64_t now_ns)
{
	static const struct workload nameless;
	struct workload wanted = {}, *found;
	size_t named;

	workloads_expire(workloads, now_ns);
	snprintf(wanted.namespace, sizeof(wanted.namespace), "%.63s", namespace);
	snprintf(wanted.name, sizeof(wanted.name), "%.253s", name);
	named = workloads->count - (workloads_find(workloads, &nameless) != NULL);
	if (named >= WORKLOADS_MAX && !workloads_find(workloads, &wanted) &&
	    !workloads_evict_unused(workloads))
		wanted = nameless;
	found = workloads_find(workloads, &wanted);
	if (!found) {
		found = NEW(struct workload);
		*found = wanted;
		vector_append(workloads, found);
	}
	found->pods++;
	return found;
}

struct workload *workloads_enter(struct workloads *workloads, const struct pod_name *pod,
				 uint64_t now_ns)
{
	return workloads_enter_named(workloads, pod->namespace.text,
				     workload_name(pod->name.text).text, now_ns);
}

void workload_leave(struct workload **workload, uint64_t now_ns)
{
	if (!*workload)
		return;
	(*workload)->pods--;
	(*workload)->left_ns = now_ns;
	*workload = NULL;
}

void workloads_free(struct workloads *workloads)
{
	vector_each(each, workloads)
		free(*each);
	vector_free(workloads);
}
