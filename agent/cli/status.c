// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/verbs.h"
#include "drain/suspension.h"
#include "join/lock.h"
#include "kernel/rights.h"
#include "report/json.h"
#include "report/plain.h"

int verb_status(struct invocation *call)
{
	const struct options *options = &call->options;
	AUTO(cgroup_close) struct cgroup group = {};
	AUTO(observer_close) struct observer *observer = NULL;
	AUTO(watch_close) struct watch *watch = NULL;
	AUTO(standing_free) struct standing standing = { .state = STATE_SERVING };

	if (target_open(&group, options) || rights_check_capabilities(VERB_STATUS) ||
	    observer_open(&observer, OBSERVER_LOOKS) ||
	    watch_open(&watch, observer, &group, options) || watch_look(watch, 0))
		return complain(EXIT_ERROR);

	if (!cgroup_fd_is_populated(group.dir_fd))
		standing.state = STATE_EMPTY;
	else if (!lock_peek(group.id, &standing) && suspension_read(watch, &standing) < 0)
		return complain(EXIT_ERROR);

	if (options->json) {
		AUTO_JSON struct json_object *json =
			json_status(group.name, &standing, &watch->seen);

		puts(json_line(json));
	} else if (!options->quiet) {
		AUTO_FREE char *text = plain_status(group.name, &standing, &watch->seen);

		fputs(text, stdout);
	}
	return EXIT_SUCCESS;
}
