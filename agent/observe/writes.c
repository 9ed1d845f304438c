// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The tracepoint that sees file writes between samples. All targets of an observer share it. */
#include <bpf/bpf.h>

#include "observe/target_private.h"
#include "sys/rights.h"

/* The kernel may add entries as fast as we take them. */
#define WRITES_PER_SAMPLE_MAX 1024

static int traced_targets_fd(const struct target *target)
{
	return bpf_map__fd(target->observer->bpf->maps.traced_targets);
}

static int tracing_begin(struct target *target)
{
	struct observer *observer = target->observer;
	struct scan_bpf *bpf = observer->bpf;
	int err = bpf_map_update_elem(traced_targets_fd(target), &target->group.id, &(bool){ true },
				      BPF_ANY);

	if (!err && !observer->writes_users) {
		bpf->links.note_write = bpf_program__attach(bpf->progs.note_write);
		err = bpf->links.note_write ? 0 : -errno;
	}
	if (err) {
		bpf_map_delete_elem(traced_targets_fd(target), &target->group.id);
		return rights_explain_bpf(err, "watch for file writes");
	}
	observer->writes_users++;
	explain(target->group.name, "attached the tracepoint that sees its file writes");
	return 0;
}

static void tracing_end(struct target *target)
{
	struct observer *observer = target->observer;

	bpf_map_delete_elem(traced_targets_fd(target), &target->group.id);
	if (!--observer->writes_users) {
		bpf_link__destroy(observer->bpf->links.note_write);
		observer->bpf->links.note_write = NULL;
	}
	explain(target->group.name, "detached the tracepoint that sees its file writes");
	/* A later drain must not take these writes for new ones. */
	writes_collect(observer);
	vector_free(&target->writes.waiting);
}

int target_get_writes_trace(struct target *target)
{
	int err = target->writes.users ? 0 : tracing_begin(target);

	if (!err)
		target->writes.users++;
	return err;
}

void target_put_writes_trace(struct target *target)
{
	if (!--target->writes.users)
		tracing_end(target);
}

int target_trace_writes(struct target *target)
{
	int err = target->writes.is_for_drain ? 0 : target_get_writes_trace(target);

	target->writes.is_for_drain = !err;
	return err;
}

void writes_stop(struct target *target)
{
	if (target->writes.is_for_drain)
		target_put_writes_trace(target);
	target->writes.is_for_drain = false;
}

static void write_keep(struct target_writes *writes, const struct found_write *write)
{
	vector_each(kept, &writes->waiting)
		if (kept->file.id == write->file.id && kept->pid == write->pid)
			return;
	if (writes->users && writes->waiting.count < WRITES_PER_SAMPLE_MAX)
		vector_append(&writes->waiting, *write);
}

/* Each sample empties the map, so that a target which is seldom sampled cannot fill it. */
void writes_collect(const struct observer *observer)
{
	int fd = bpf_map__fd(observer->bpf->maps.writes);
	struct found_write write;
	struct write_key key;

	for (int i = 0; i < WRITES_PER_SAMPLE_MAX && !bpf_map_get_next_key(fd, NULL, &key); i++) {
		struct target *target = bpf_map_lookup_and_delete_elem(fd, &key, &write) ?
						NULL :
						target_find(observer, write.target);

		if (target)
			write_keep(&target->writes, &write);
	}
}

void writes_hand_over(struct target *target)
{
	vector_each(write, &target->writes.waiting)
		vector_append(&target->found.evidence.writes, *write);
	target->writes.waiting.count = 0;
}
