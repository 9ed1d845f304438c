// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/duration.h"
#include "cli/verbs.h"
#include "join/standing.h"
#include "kernel/procs.h"
#include "kernel/rights.h"
#include "report/json.h"
#include "report/plain.h"

#define STATUS_WINDOW_US 200000

/* Computing and writing show only as a difference between two looks. */
static int look_over_a_window(struct watch *watch)
{
	AUTO(family_free) struct family family = {};
	unsigned long long self = getpid();
	int err = watch_note_writes(watch, true) ?: watch_look(watch, 0);

	if (err || !watch->seen.counts.processes)
		return err;
	usleep(STATUS_WINDOW_US);
	procs_list(watch->group, &(struct ids){ .items = &self, .count = 1 }, &family);
	family_list_spared(&family, &watch->jobs.bystanders);
	return watch_look(watch, clock_now_ns());
}

int verb_status(struct invocation *call)
{
	const struct options *options = &call->options;
	AUTO(cgroup_close) struct cgroup group = {};
	AUTO(observer_close) struct observer *observer = NULL;
	AUTO(watch_close) struct watch *watch = NULL;
	AUTO(standing_free) struct standing standing = { .state = STATE_SERVING };
	int code = target_open(&group, options);

	if (code)
		return code;
	if (rights_check_capabilities(VERB_STATUS) || observer_open(&observer, OBSERVER_LOOKS) ||
	    watch_open(&watch, observer, &group, options) || look_over_a_window(watch))
		return complain(EXIT_ERROR);

	if (standing_read(watch, &standing))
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
