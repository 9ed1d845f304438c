// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "policy/process_list.h"

#include <string.h>

#include "base/auto.h"

void process_list_free(struct process_list *processes)
{
	vector_free(processes);
}

static int by_pid(const void *left, const void *right)
{
	return ((const struct process *)left)->pid - ((const struct process *)right)->pid;
}

void process_list_sort(struct process_list *processes)
{
	if (processes->count)
		qsort(processes->items, processes->count, sizeof(*processes->items), by_pid);
}

struct process *process_list_find(const struct process_list *processes, pid_t pid)
{
	struct process key = { .pid = pid };

	if (!processes->count)
		return NULL;
	return bsearch(&key, processes->items, processes->count, sizeof(key), by_pid);
}

bool process_list_has(const struct process_list *processes, const struct process *process)
{
	const struct process *found = process_list_find(processes, process->pid);

	return found && found->start_ticks == process->start_ticks;
}

/* The list was not read in one instant, so a reused pid could close a loop: bound the walk. */
#define each_ancestor(above, processes, process)                                                 \
	for (size_t steps_ = (processes)->count;                                                 \
	     steps_ && ((above) = process_list_find(processes, ((above) ?: (process))->parent)); \
	     steps_--)

bool program_is_wrapper(const char *name)
{
	static const char *const wrappers[] = { "timeout", "sudo",  "doas",  "su",
						"runuser", "flock", "xargs", "time" };

	for (size_t i = 0; i < ARRAY_SIZE(wrappers); i++)
		if (!strcmp(name, wrappers[i]))
			return true;
	return false;
}

/*
 * Whether the process reads a spared process's output and has a spared parent, or is the child of
 * such a reader.
 */
static bool is_in_spared_pipeline(const struct process_list *processes,
				  const struct process *process)
{
	const struct process *parent = process_list_find(processes, process->parent);

	if (!parent || !parent->spared)
		return false;
	if (parent->reads_report)
		return true;
	vector_each(writer, processes)
		if (writer->spared && process->input_pipe &&
		    (writer->output_pipes[0] == process->input_pipe ||
		     writer->output_pipes[1] == process->input_pipe))
			return true;
	return false;
}

void process_list_spare(struct process_list *processes, pid_t caller)
{
	struct process *process = process_list_find(processes, caller), *above = NULL;
	bool has_grown = true;

	if (!process)
		return;
	process->spared = true;
	vector_each(child, processes)
		child->spared |= child->parent == caller && !strcmp(child->comm, TRACER_COMM);
	each_ancestor(above, processes, process) {
		if (!above->is_shell && !program_is_wrapper(above->comm))
			break;
		above->spared = true;
	}
	while (has_grown) {
		has_grown = false;
		vector_each(other, processes)
			if (!other->spared && is_in_spared_pipeline(processes, other))
				has_grown = other->spared = other->reads_report = true;
	}
}

void process_list_collect_spared(const struct process_list *processes, struct ids *pids)
{
	pids->count = 0;
	vector_each(process, processes)
		if (process->spared)
			vector_append(pids, process->pid);
}

size_t process_list_count_spared(const struct process_list *processes)
{
	size_t count = 0;

	vector_each(process, processes)
		count += process->spared;
	return count;
}

bool process_list_descends(const struct process_list *processes, const struct process *process,
			   pid_t ancestor)
{
	const struct process *above = NULL;

	each_ancestor(above, processes, process)
		if (above->pid == ancestor)
			return true;
	return process->pid == ancestor;
}

/* A pod's "pause" process can be PID 1 of its containers, and its exit would kill them all. */
static bool is_launcher(const struct process *process)
{
	return process->is_shell || !strcmp(process->comm, "pause");
}

static bool is_main(const struct process_list *processes, const struct process *process)
{
	const struct process *above = NULL;

	each_ancestor(above, processes, process)
		if (!is_launcher(above) && !above->spared)
			return false;
	return !is_launcher(process);
}

void process_list_mains(const struct process_list *processes, struct process_list *mains)
{
	vector_each(process, processes)
		if (!process->spared && is_main(processes, process))
			vector_append(mains, *process);
	if (mains->count)
		return;
	vector_each(process, processes)
		if (!process->spared)
			vector_append(mains, *process);
}

bool program_is_minimal_init(const char *name)
{
	static const char *const inits[] = { "docker-init", "podman-init", "catatonit",
					     "tini",	    "tini-static", "dumb-init" };

	for (size_t i = 0; i < ARRAY_SIZE(inits); i++)
		if (!strcmp(name, inits[i]))
			return true;
	return false;
}

void process_list_programs(const struct process_list *processes, struct process_list *programs)
{
	AUTO(process_list_free) struct process_list copy = {};

	vector_each(process, processes)
		vector_append(&copy, *process);
	vector_each(process, &copy)
		process->is_shell |=
			program_is_wrapper(process->comm) || program_is_minimal_init(process->comm);
	process_list_mains(&copy, programs);
}

bool program_is_shell(const char *path)
{
	static const char *const shells[] = { "sh",   "ash",  "dash",  "bash", "rbash",
					      "zsh",  "ksh",  "ksh93", "mksh", "csh",
					      "tcsh", "fish", "hush" };
	const char *name = basename(path);
	size_t length;

	/* A login shell is "-bash"; one that an upgrade has replaced is "bash (deleted)". */
	name += *name == '-';
	length = strcspn(name, " ");
	for (size_t i = 0; i < ARRAY_SIZE(shells); i++)
		if (strlen(shells[i]) == length && !strncmp(name, shells[i], length))
			return true;
	return false;
}
