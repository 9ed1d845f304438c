// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The tracepoint that sees file writes between samples. All targets of an observer share it. */
#include <bpf/bpf.h>

#include "observe/target_private.h"
#include "sys/rights.h"

/* The kernel may add entries as fast as we take them. */
#define WRITES_PER_SAMPLE_MAX 1024

int target_trace_writes(struct target *target)
{
	struct observer *observer = target->observer;
	struct scan_bpf *bpf = observer->bpf;

	if (target->traces_writes)
		return 0;
	if (!observer->writes_users) {
		bpf->links.note_write = bpf_program__attach(bpf->progs.note_write);
		if (!bpf->links.note_write)
			return rights_explain_bpf(-errno, "watch for file writes");
	}
	observer->writes_users++;
	target->traces_writes = true;
	return 0;
}

void writes_stop(struct target *target)
{
	struct observer *observer = target->observer;

	if (!target->traces_writes)
		return;
	target->traces_writes = false;
	if (--observer->writes_users)
		return;
	bpf_link__destroy(observer->bpf->links.note_write);
	observer->bpf->links.note_write = NULL;
}

void writes_collect(const struct observer *observer)
{
	int fd = bpf_map__fd(observer->bpf->maps.writes);
	struct write_key key, kept, *after = NULL;
	struct found_write write;

	for (int i = 0; i < WRITES_PER_SAMPLE_MAX && !bpf_map_get_next_key(fd, after, &key); i++) {
		struct target *target = bpf_map_lookup_elem(fd, &key, &write) ?
						NULL :
						target_find(observer, write.target);

		/* The write stays in the map until its own target is sampled. */
		if (target && target->traces_writes && !target_is_sampled(target)) {
			kept = key;
			after = &kept;
			continue;
		}
		bpf_map_delete_elem(fd, &key);
		if (target && target_is_sampled(target))
			vector_append(&target->found.evidence.writes, write);
	}
}
