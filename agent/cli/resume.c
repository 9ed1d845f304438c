// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>

#include "cli/verbs.h"
#include "drain/suspension.h"
#include "join/lock.h"
#include "kernel/rights.h"
#include "kernel/statedir.h"

/* Adds its name to `resumed` if it was gated. */
static int resume_one(uint64_t id, const char *known_name, struct json_object *resumed)
{
	struct standing standing = {};
	bool draining = lock_peek(id, &standing);
	bool suspending = draining && standing.verb == VERB_SUSPEND;
	AUTO_FREE char *stored_name = NULL;
	AUTO_FREE char *name = NULL;
	int lifted;

	free(standing.reason);
	if (draining && !suspending && standing.verb != VERB_WAIT && known_name)
		return fail(-EBUSY, "pid %d is stopping %s: interrupt it, and then resume",
			    standing.pid, known_name);
	if (suspending)
		session_cancel_suspend(id);
	lifted = suspension_lift(id, &stored_name);
	if (lifted < 0 || (!lifted && !suspending))
		return lifted;

	name = text_for_json(known_name ?: stored_name ?: standing.cgroup.text);
	json_object_array_add(resumed, must(json_object_new_string(name)));
	return 0;
}

/* One that fails does not keep the rest gated. */
static int resume_all(struct json_object *resumed)
{
	AUTO(ids_free) struct ids targets = {};
	int code = EXIT_SUCCESS;

	suspension_list(&targets);
	lock_list(&targets);
	vector_each(id, &targets)
		if (resume_one(*id, NULL, resumed))
			code = complain(EXIT_ERROR);
	return code;
}

static void resumed_print(struct json_object *resumed, const char *target)
{
	if (!json_object_array_length(resumed))
		log_note("%s %s suspended", target ?: "nothing", target ? "is not" : "is");
	for (size_t i = 0; i < json_object_array_length(resumed); i++) {
		AUTO_FREE char *name = text_for_terminal(
			json_object_get_string(json_object_array_get_idx(resumed, i)));

		printf("%s: resumed\n", name);
	}
}

int verb_resume(struct invocation *call)
{
	const struct options *options = &call->options;
	AUTO(cgroup_close) struct cgroup group = {};
	AUTO_JSON struct json_object *result = json_new();
	struct json_object *resumed = json_set_list(result, "resumed");
	int code = EXIT_SUCCESS;

	if ((!options->all && target_open(&group, options)) ||
	    rights_check_capabilities(VERB_RESUME) || statedir_prepare())
		return complain(EXIT_ERROR);
	if (options->all)
		code = resume_all(resumed);
	else if (resume_one(group.id, group.name, resumed))
		return complain(EXIT_ERROR);

	if (options->json)
		puts(json_line(result));
	else if (!options->quiet && (code == EXIT_SUCCESS || json_object_array_length(resumed)))
		resumed_print(resumed, group.name);
	return code;
}
