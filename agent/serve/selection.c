// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A pod in the node's network has no address to be known by, so its hook has to say which it is. */
#include <string.h>

#include "base/auto.h"
#include "serve/node_private.h"

bool selection_has_key(const char *key)
{
	return !strcmp(key, "pod") || !strcmp(key, "port");
}

static bool pod_listens_on(struct pod *pod, unsigned long long port, uint64_t since_ns)
{
	const struct node_setup *setup = &pod->node->setup;
	AUTO(watch_close) struct watch *watch = NULL;

	if (pod->netns != pod->node->netns ||
	    watch_open(&watch, setup->observer, &pod->group, setup->options) ||
	    watch_look(watch, since_ns))
		return false;
	vector_each(listener, &watch->listeners)
		if (!listener->foreign && !listener->found.is_unix &&
		    listener->found.at.port == port)
			return true;
	return false;
}

int selection_find(struct node *node, const char *key, const char *value, struct pod **found)
{
	uint64_t asked_ns = clock_now_ns();
	unsigned long long port = 0;
	struct phrase names = {};
	size_t count = 0;

	if (!strcmp(key, "port") && (!text_to_number(value, UINT16_MAX, &port) || !port))
		return fail(-EINVAL, "port cannot be '%.80s': give one that the pod listens on",
			    value);
	vector_each(each, &node->pods) {
		struct pod *pod = *each;

		if (!pod->netns ||
		    !(port ? pod_listens_on(pod, port, asked_ns) : pod_matches(&pod->name, value)))
			continue;
		*found = pod;
		names = phrase("%s%s%s", names.text, count++ ? ", " : "",
			       pod_phrase(&pod->name).text);
	}
	if (count > 1)
		return fail(-ENOTUNIQ, "%s=%.80s matches %zu pods: %s", key, value, count,
			    names.text);
	if (!count)
		return fail(-ENOENT, "%s=%.80s matches none of the %spods that this agent watches",
			    key, value, port ? "hostNetwork " : "");
	return 0;
}
