// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The format is in docs/state.md. Every later release has to read what this one writes. */
#include "drain/suspension.h"

#include <string.h>
#include <sys/stat.h>

#include "base/duration.h"
#include "base/explain.h"
#include "base/json.h"
#include "sys/statedir.h"

#define RECORD_FORMAT 1
#define RECORD_SUFFIX ".json"

/* A record that is missing or damaged reads as empty: the pins decide whether there is a gate. */
static int record_read(uint64_t cgroup_id, struct json_object **record)
{
	struct state_path path = statedir_file(cgroup_id, RECORD_SUFFIX);

	*record = json_object_from_file(path.text);
	if (json_number(*record, "format") > RECORD_FORMAT)
		return fail(-EPROTO,
			    "%s has format %s, and this ebbtide knows up to %d: use the newer "
			    "one that wrote it",
			    path.text, json_text(*record, "format"), RECORD_FORMAT);
	return 0;
}

static void listener_write(struct json_object *entry, const struct found_listener *found)
{
	json_set_number(entry, "inode", found->inode);
	json_set_number(entry, "holder_start_ns", found->ref.holder.start_ns);
}

static bool listener_is(const struct json_object *entry, const struct found_listener *found)
{
	uint64_t holder = json_number(entry, "holder_start_ns");

	return json_number(entry, "inode") == found->inode &&
	       (!holder || holder == found->ref.holder.start_ns);
}

int suspension_save(const struct target *target, const struct gate *gate, enum service_state state,
		    const char *reason)
{
	uint64_t id = target_cgroup(target)->id;
	struct state_path pins = statedir_pins(id);
	AUTO_JSON struct json_object *record = json_new();
	AUTO_JSON struct json_object *earlier = NULL;
	struct json_object *listeners;
	int err = record_read(id, &earlier);

	if (err)
		return err;
	json_set_number(record, "format", RECORD_FORMAT);
	json_set_text(record, "cgroup", target_cgroup(target)->name);
	json_set_text(record, "state", state == STATE_LEFT ? "left" : "suspended");
	json_set_text(record, "reason", reason);
	json_set_number(record, "since_ns", clock_now_ns());
	listeners = json_set_list(record, "listeners");
	vector_each(listener, target_listeners(target))
		if (!listener->foreign)
			listener_write(json_append_object(listeners), &listener->found);

	/* Write the record first, so that `resume --all` finds every gate, even if we die here. */
	err = gate_unpin(pins.text) ?: statedir_write(id, RECORD_SUFFIX, json_line(record));
	if (!err && mkdir(pins.text, 0700))
		err = fail(-errno, "cannot create %s: %m", pins.text);
	err = err ?: gate_pin(gate, pins.text);
	if (err)
		suspension_lift(id);
	else
		explain(target_cgroup(target)->name, "gate: pinned at %s, so that it stays closed",
			pins.text);
	return err;
}

/* Whether the target now listens on none of the sockets that were gated. */
static bool record_outlived(const struct json_object *record, const struct target *target)
{
	struct json_object *gated = json_get(record, "listeners");
	bool listens = false;
	size_t count;

	if (!json_object_is_type(gated, json_type_array) || target_snapshot(target)->incomplete)
		return false;
	count = json_object_array_length(gated);
	vector_each(listener, target_listeners(target)) {
		listens |= !listener->foreign;
		for (size_t i = 0; i < count && !listener->foreign; i++)
			if (listener_is(json_object_array_get_idx(gated, i), &listener->found))
				return false;
	}
	return count > 0 || listens;
}

static int record_status(uint64_t cgroup_id, const struct target *target,
			 struct service_status *status)
{
	AUTO_JSON struct json_object *record = NULL;
	const char *reason;
	int err;

	if (!suspension_exists(cgroup_id))
		return 0;
	err = record_read(cgroup_id, &record);
	if (err || record_outlived(record, target))
		return err;

	reason = json_text(record, "reason");
	status->state =
		strcmp(json_text(record, "state") ?: "", "left") ? STATE_SUSPENDED : STATE_LEFT;
	status->reason = reason ? must(strdup(reason)) : NULL;
	status->for_ns = record ? time_until(clock_now_ns(), json_number(record, "since_ns")) : 0;
	if (cgroup_id != target_cgroup(target)->id)
		status->cgroup = string_format("%s", json_text(record, "cgroup"));
	return 1;
}

void suspension_list_near(const struct cgroup *group, struct ids *within, struct ids *above)
{
	AUTO(ids_free) struct ids all = {};

	vector_append(within, group->id);
	suspension_list(&all);
	vector_each(id, &all) {
		AUTO_JSON struct json_object *record = NULL;
		const char *name = record_read(*id, &record) ? NULL : json_text(record, "cgroup");

		if (!name || *id == group->id)
			continue;
		if (path_below(name, group->name))
			vector_append(within, *id);
		else if (path_below(group->name, name))
			vector_append(above, *id);
	}
}

int suspension_read(const struct target *target, struct service_status *status)
{
	AUTO(ids_free) struct ids near = {};
	int found = 0;

	suspension_list_near(target_cgroup(target), &near, &near);
	vector_each(id, &near)
		found = found ?: record_status(*id, target, status);
	return found;
}

bool suspension_exists(uint64_t cgroup_id)
{
	return gate_is_pinned(statedir_pins(cgroup_id).text);
}

struct string suspension_cgroup(uint64_t cgroup_id)
{
	AUTO_JSON struct json_object *record = NULL;

	record_read(cgroup_id, &record);
	return string_format("%s", json_text(record, "cgroup") ?: statedir_pins(cgroup_id).text);
}

int suspension_lift(uint64_t cgroup_id)
{
	AUTO_JSON struct json_object *record = NULL;
	bool was_gated = suspension_exists(cgroup_id);
	int err = record_read(cgroup_id, &record) ?: gate_unpin(statedir_pins(cgroup_id).text);

	if (err)
		return err;
	if (was_gated)
		explain(json_text(record, "cgroup") ?: "a cgroup",
			"gate: opened, and unpinned from %s", statedir_pins(cgroup_id).text);
	unlink(statedir_file(cgroup_id, RECORD_SUFFIX).text);
	return was_gated;
}

void suspension_list(struct ids *cgroup_ids)
{
	statedir_list(RECORD_SUFFIX, cgroup_ids);
}

void suspension_sweep(const struct cgroup *neighbour)
{
	AUTO(ids_free) struct ids targets = {};

	suspension_list(&targets);
	vector_each(id, &targets) {
		AUTO_CLOSE int fd = cgroup_fd_by_id(neighbour, *id);

		if (fd == -ESTALE || (fd >= 0 && !cgroup_fd_is_populated(fd)))
			suspension_lift(*id);
	}
}
