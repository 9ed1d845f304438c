// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "policy/family.h"

#include <string.h>

#include "base/auto.h"

void family_free(struct family *family)
{
	vector_free(family);
}

static int by_pid(const void *left, const void *right)
{
	return ((const struct process *)left)->pid - ((const struct process *)right)->pid;
}

void family_sort(struct family *family)
{
	if (family->count)
		qsort(family->items, family->count, sizeof(*family->items), by_pid);
}

struct process *family_find(const struct family *family, pid_t pid)
{
	struct process key = { .pid = pid };

	if (!family->count)
		return NULL;
	return bsearch(&key, family->items, family->count, sizeof(key), by_pid);
}

bool family_has(const struct family *family, const struct process *process)
{
	const struct process *found = family_find(family, process->pid);

	return found && found->start_ticks == process->start_ticks;
}

/* The list was not read in one instant, so a reused pid could close a loop: bound the walk. */
#define each_ancestor(above, family, process) \
	for (size_t steps_ = (family)->count; \
	     steps_ && ((above) = family_find(family, ((above) ?: (process))->parent)); steps_--)

bool program_is_wrapper(const char *name)
{
	static const char *const wrappers[] = { "timeout", "sudo",  "doas",  "su",
						"runuser", "flock", "xargs", "time" };

	for (size_t i = 0; i < ARRAY_SIZE(wrappers); i++)
		if (!strcmp(name, wrappers[i]))
			return true;
	return false;
}

/* A spared shell's child that reads what a spared process writes, or a child of such a reader. */
static bool is_in_spared_pipeline(const struct family *family, const struct process *process)
{
	const struct process *parent = family_find(family, process->parent);

	if (!parent || !parent->spared)
		return false;
	if (parent->reads_report)
		return true;
	vector_each(writer, family)
		if (writer->spared && process->input_pipe &&
		    (writer->output_pipes[0] == process->input_pipe ||
		     writer->output_pipes[1] == process->input_pipe))
			return true;
	return false;
}

void family_spare(struct family *family, pid_t caller)
{
	struct process *process = family_find(family, caller), *above = NULL;
	bool has_grown = true;

	if (!process)
		return;
	process->spared = true;
	each_ancestor(above, family, process) {
		if (!above->is_shell && !program_is_wrapper(above->comm))
			break;
		above->spared = true;
	}
	while (has_grown) {
		has_grown = false;
		vector_each(other, family)
			if (!other->spared && is_in_spared_pipeline(family, other))
				has_grown = other->spared = other->reads_report = true;
	}
}

void family_list_spared(const struct family *family, struct ids *pids)
{
	pids->count = 0;
	vector_each(process, family)
		if (process->spared)
			vector_append(pids, process->pid);
}

size_t family_count_spared(const struct family *family)
{
	size_t count = 0;

	vector_each(process, family)
		count += process->spared;
	return count;
}

bool family_descends(const struct family *family, const struct process *process, pid_t ancestor)
{
	const struct process *above = NULL;

	each_ancestor(above, family, process)
		if (above->pid == ancestor)
			return true;
	return process->pid == ancestor;
}

/* A pod's "pause" can be PID 1 of its containers, whose end would kill them all. */
static bool is_scaffolding(const struct process *process)
{
	return process->is_shell || !strcmp(process->comm, "pause");
}

static bool is_main(const struct family *family, const struct process *process)
{
	const struct process *above = NULL;

	each_ancestor(above, family, process)
		if (!is_scaffolding(above) && !above->spared)
			return false;
	return !is_scaffolding(process);
}

void family_mains(const struct family *family, struct family *mains)
{
	vector_each(process, family)
		if (!process->spared && is_main(family, process))
			vector_append(mains, *process);
	if (mains->count)
		return;
	vector_each(process, family)
		if (!process->spared)
			vector_append(mains, *process);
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
