// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The format is in docs/state.md. Every later release has to read what this one writes. */
#include "drain/suspension.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/duration.h"
#include "base/json.h"
#include "kernel/statedir.h"

#define RECORD_FORMAT 1
#define RECORD_SUFFIX ".json"

static int record_write(uint64_t cgroup_id, struct json_object *record)
{
	struct state_path path = statedir_file(cgroup_id, RECORD_SUFFIX);
	struct state_path draft = statedir_file(cgroup_id, ".draft");
	AUTO_CLOSE int fd = open(draft.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	if (fd < 0 || dprintf(fd, "%s\n", json_line(record)) < 0 || rename(draft.text, path.text))
		return fail(-errno, "cannot write %s: %m", path.text);
	return 0;
}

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

int suspension_save(const struct watch *watch, const struct gate *gate, enum service_state state,
		    const char *reason)
{
	uint64_t id = watch->group->id;
	struct state_path pins = statedir_pins(id);
	AUTO_JSON struct json_object *record = json_new();
	struct json_object *listeners;
	int err;

	json_set_number(record, "format", RECORD_FORMAT);
	json_set_text(record, "cgroup", watch->group->name);
	json_set_text(record, "state", state == STATE_LEFT ? "left" : "suspended");
	json_set_text(record, "reason", reason);
	json_set_number(record, "since_ns", clock_now_ns());
	listeners = json_set_list(record, "listeners");
	vector_each(listener, &watch->listeners)
		if (!listener->foreign)
			json_object_array_add(listeners,
					      json_object_new_uint64(listener->found.inode));

	/* The record first, so that `resume --all` finds every gate, even if we die here. */
	err = gate_unpin(pins.text) ?: record_write(id, record);
	if (!err && mkdir(pins.text, 0700))
		err = fail(-errno, "cannot create %s: %m", pins.text);
	err = err ?: gate_pin(gate, pins.text);
	if (err)
		suspension_lift(id, NULL);
	return err;
}

static bool record_outlived(const struct json_object *record, const struct watch *watch)
{
	struct json_object *inodes = json_get(record, "listeners");
	size_t count =
		json_object_is_type(inodes, json_type_array) ? json_object_array_length(inodes) : 0;

	for (size_t i = 0; i < count; i++)
		vector_each(listener, &watch->listeners)
			if (listener->found.inode ==
			    json_object_get_uint64(json_object_array_get_idx(inodes, i)))
				return false;
	return count > 0 && !watch->seen.incomplete;
}

int suspension_read(const struct watch *watch, struct standing *standing)
{
	AUTO_JSON struct json_object *record = NULL;
	const char *reason;
	int err;

	if (!gate_is_pinned(statedir_pins(watch->group->id).text))
		return 0;
	err = record_read(watch->group->id, &record);
	if (err || record_outlived(record, watch))
		return err;

	reason = json_text(record, "reason");
	standing->state =
		strcmp(json_text(record, "state") ?: "", "left") ? STATE_SUSPENDED : STATE_LEFT;
	standing->reason = reason ? must(strdup(reason)) : NULL;
	standing->for_ns = record ? time_until(clock_now_ns(), json_number(record, "since_ns")) : 0;
	return 1;
}

int suspension_lift(uint64_t cgroup_id, char **name)
{
	struct state_path pins = statedir_pins(cgroup_id);
	AUTO_JSON struct json_object *record = NULL;
	bool was_gated = gate_is_pinned(pins.text);
	int err = record_read(cgroup_id, &record) ?: gate_unpin(pins.text);

	if (err)
		return err;
	unlink(statedir_file(cgroup_id, RECORD_SUFFIX).text);
	if (name && was_gated)
		*name = must(strdup(json_text(record, "cgroup") ?: pins.text));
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
			suspension_lift(*id, NULL);
	}
}
