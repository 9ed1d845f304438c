// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A caller's `status`, taken from a target that the resident agent has been following. */
#include "base/duration.h"
#include "base/explain.h"
#include "join/host_private.h"
#include "join/status.h"
#include "profile/choice.h"
#include "report/json.h"
#include "report/plain.h"
#include "sys/procs.h"

void status_window_open(struct client *client)
{
	struct target *target = client->targets.items[0];

	client->traces_writes = !target_get_writes_trace(target);
	target_sample(target, clock_now_ns());
}

static int status_sample(struct client *client, struct profile_choice *choice)
{
	AUTO(process_list_free) struct process_list processes = {};
	struct target *target = client->targets.items[0];
	const struct options *options = &client->request.options;
	unsigned long long caller = wire_peer(client->wire);
	const struct ids callers = { .items = &caller, .count = 1 };
	int err = profile_choose(choice, options, target_cgroup(target), &callers);
	struct options filled = profile_fill_options(choice->profile, options);

	if (!err)
		explain(target_cgroup(target)->name, "profile: %s",
			profile_choice_explain(choice, options).text);
	procs_list(target_cgroup(target), &callers, &processes);
	return target_sample_as(target, &filled, clock_now_ns(), &processes) ?: err;
}

/* A dry run words its own report, from these. */
static void dry_run_parts_set(struct json_object *reply, const struct target *target)
{
	AUTO_FREE char *work = plain_work(target_snapshot(target));
	struct json_object *protocols = json_set_object(reply, "protocols");

	json_set_text(reply, "work", work);
	vector_each(listener, target_listeners(target))
		json_set_number(protocols, string_format("%u", listener->found.at.port).text,
				target_port_protocols(target, listener->found.at.port));
}

struct json_object *status_window_close(struct client *client)
{
	AUTO(service_status_free) struct service_status status = { .state = STATE_SERVING };
	AUTO(profile_choice_free) struct profile_choice choice = {};
	struct target *target = client->targets.items[0];
	const char *name = target_cgroup(target)->name;
	AUTO_FREE char *text = NULL;
	struct json_object *reply;

	if (status_sample(client, &choice) || status_read(target, &status))
		return offer_encode(OFFER_REFUSAL, failure_text());
	status.profile = profile_choice_name(&choice);
	text = plain_status(name, &status, target_snapshot(target));
	reply = offer_encode(OFFER_STATUS, NULL);
	json_set_text(reply, "text", text);
	dry_run_parts_set(reply, target);
	if (*choice.warning.text)
		json_set_text(reply, "warning", choice.warning.text);
	json_object_object_add(reply, "report",
			       json_status(name, &status, target_snapshot(target)));
	explain_unsubscribe(client);
	/* If the caller's rules have ignored other requests than ours, a sample puts that right. */
	target_sample(target, 0);
	return reply;
}
