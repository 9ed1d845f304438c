// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Runs the BPF iterators once for a sample's targets: tasks, their files, then TCP sockets. */
#include <bpf/bpf.h>
#include <string.h>

#include "base/auto.h"
#include "base/log.h"
#include "observe/target_private.h"
#include "sys/netns.h"

/* This many findings exceed the kernel's 32 KiB buffer, so each read empties it. */
#define FINDINGS_PER_READ 160

struct scan {
	const struct observer *observer;
	struct ids pids;
	struct VECTOR(struct found_ring) rings;
	struct ids netns_done;
	int target_error; /* an error that affects one target, and does not stop the scan */
};

static void scan_release(struct scan *scan)
{
	ids_free(&scan->pids);
	vector_free(&scan->rings);
	ids_free(&scan->netns_done);
}

static void ring_add(struct scan *scan, const struct found_ring *found)
{
	vector_each(known, &scan->rings)
		if (known->file_kaddr == found->file_kaddr)
			return;
	vector_append(&scan->rings, *found);
}

/* A target's processes and rings are what the later iterators have to visit. */
static void finding_take(struct scan *scan, const struct finding *found)
{
	bool is_process = found->type == FOUND_THREAD && found->thread.tid == found->thread.pid;

	if (is_process && target_find(scan->observer, found->target))
		vector_append(&scan->pids, found->thread.pid);
	if (found->type == FOUND_RING && target_find(scan->observer, found->target))
		ring_add(scan, &found->ring);
	scan->target_error = findings_add(scan->observer, found) ?: scan->target_error;
}

static int iterator_read(struct scan *scan, int iterator)
{
	struct finding findings[FINDINGS_PER_READ];
	ssize_t length;

	if (iterator < 0)
		return fail(iterator, "cannot look at the service: cannot start a BPF iterator: %s",
			    strerror(-iterator));
	while ((length = read(iterator, findings, sizeof(findings)))) {
		/* The kernel pauses a walk after a million objects. */
		if (length < 0 && errno != EAGAIN)
			return fail(-errno,
				    "cannot look at the service: cannot read a BPF iterator: %m");
		for (ssize_t i = 0; i < length / (ssize_t)sizeof(*findings); i++)
			finding_take(scan, &findings[i]);
	}
	return 0;
}

static int scan_tasks(struct scan *scan)
{
	AUTO_CLOSE int iterator =
		bpf_iter_create(bpf_link__fd(scan->observer->bpf->links.scan_tasks));

	return iterator_read(scan, iterator);
}

static int iterator_link(const struct bpf_program *program, union bpf_iter_link_info only)
{
	LIBBPF_OPTS(bpf_link_create_opts, how, .iter_info = &only, .iter_info_len = sizeof(only));

	return bpf_link_create(bpf_program__fd(program), 0, BPF_TRACE_ITER, &how);
}

static int iterator_run(struct scan *scan, int link)
{
	AUTO_CLOSE int iterator = link < 0 ? link : bpf_iter_create(link);

	return iterator_read(scan, iterator);
}

/* Scans one process at a time, so that other services' open files cost nothing. */
static int scan_files(struct scan *scan, __u32 pid)
{
	AUTO_CLOSE int link = iterator_link(scan->observer->bpf->progs.scan_files,
					    (union bpf_iter_link_info){ .task.pid = pid });

	return iterator_run(scan, link);
}

/*
 * io_uring rings are scanned after all files. A socket that also has an ordinary descriptor is then
 * reported with that descriptor, which can be borrowed.
 */
static int scan_ring(struct scan *scan, const struct found_ring *ring)
{
	struct scan_bpf *bpf = scan->observer->bpf;
	AUTO_CLOSE int link = iterator_link(bpf->progs.scan_ring,
					    (union bpf_iter_link_info){ .task.tid = ring->pid });
	struct ring_scan *ring_scan = &bpf->bss->ring_scan;
	int err;

	*ring_scan = (struct ring_scan){ .file_kaddr = ring->file_kaddr };
	do {
		ring_scan->has_more = false;
		err = iterator_run(scan, link);
	} while (!err && ring_scan->has_more);
	return err;
}

static int scan_tcp(struct scan *scan, const struct netns *netns)
{
	AUTO_CLOSE int iterator = -1;

	if (ids_contain(&scan->netns_done, netns->inode))
		return 0;
	vector_append(&scan->netns_done, netns->inode);
	iterator = netns_call(netns->fd, bpf_iter_create,
			      bpf_link__fd(scan->observer->bpf->links.scan_tcp));
	return iterator < 0 ? iterator : iterator_read(scan, iterator);
}

static int scan_namespaces(struct scan *scan, bool is_for_watcher)
{
	const struct observer *observer = scan->observer;
	int err = 0;

	/* One walk may add to the counts of several targets, so all are checked before the first.
	 */
	vector_each(target, &observer->targets)
		if (target_is_sampled(*target))
			quiet_check(*target, is_for_watcher);
	vector_each(target, &observer->targets)
		if (target_is_sampled(*target) && !(*target)->quiet.is_spared)
			vector_each(netns, &(*target)->namespaces)
				err = err ?: scan_tcp(scan, netns);
	vector_each(target, &observer->targets)
		vector_each(netns, &(*target)->namespaces)
			if (ids_contain(&scan->netns_done, netns->inode))
				(*target)->quiet.is_spared = false;
	return err;
}

int scan_run(const struct observer *observer, bool is_for_watcher, int *target_error)
{
	AUTO(scan_release) struct scan scan = { .observer = observer };
	int err = scan_tasks(&scan);

	vector_each(pid, &scan.pids)
		err = err ?: scan_files(&scan, *pid);
	vector_each(ring, &scan.rings)
		err = err ?: scan_ring(&scan, ring);
	err = err ?: scan_namespaces(&scan, is_for_watcher);
	*target_error = scan.target_error;
	return err;
}
