// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sys/pod.h"

#include <fcntl.h>
#include <string.h>

#include "base/auto.h"
#include "sys/procs.h"

static int by_start_time(const void *left, const void *right)
{
	const struct process *a = left, *b = right;

	if (a->start_ticks == b->start_ticks)
		return a->pid - b->pid;
	return a->start_ticks < b->start_ticks ? -1 : 1;
}

/* Uses the oldest process, as a later one may have moved to another namespace. */
int pod_open_netns(const struct cgroup *pod)
{
	AUTO(process_list_free) struct process_list processes = {};
	int err = procs_check_visible(pod) ?: procs_list(pod, &(struct ids){}, &processes);

	if (err)
		return err;
	if (processes.count)
		qsort(processes.items, processes.count, sizeof(*processes.items), by_start_time);
	vector_each(process, &processes) {
		int fd;

		/* CRI-O's monitors are in the pod's cgroup, and in the node's network. */
		if (text_starts_with(process->comm, "conmon"))
			continue;
		fd = open(string_format("/proc/%d/ns/net", process->pid).text,
			  O_RDONLY | O_CLOEXEC);
		if (fd >= 0)
			return fd;
		if (errno != ENOENT && errno != ESRCH)
			return fail(-errno,
				    "cannot open the network namespace of process %d: %m. "
				    "That takes CAP_SYS_PTRACE: run as root, or grant it.",
				    process->pid);
	}
	return -ESRCH;
}

/* A log directory is named NAMESPACE_NAME_UID, and none of the three can hold an underscore. */
void pod_read_name(struct pod_name *pod, const char *logs_path)
{
	AUTO_CLOSEDIR DIR *directory = opendir(logs_path);
	const struct dirent *entry;

	while (directory && (entry = readdir(directory))) {
		const char *text = entry->d_name;
		const char *first = strchr(text, '_'), *last = strrchr(text, '_');

		if (first == last || strcmp(last + 1, pod->uid.text) != 0)
			continue;
		pod->namespace = string_format("%.*s", (int)(first - text), text);
		pod->name = string_format("%.*s", (int)(last - first - 1), first + 1);
		return;
	}
}
