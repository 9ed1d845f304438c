// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Calls caught in the act, and writes between looks. Neither is work if it is logging. */
#include <ctype.h>
#include <string.h>

#include "base/auto.h"
#include "policy/family.h"
#include "policy/jobs_private.h"

/* app.log, access_log, error.log.1 and logfile, but not catalog.csv or login.db. */
static bool name_says_log(const char *name)
{
	for (const char *at = name; (at = strcasestr(at, "log")); at++) {
		const char *after = at + 3 + (at[3] == 's');

		if (!strncasecmp(after, "file", 4))
			after += 4;
		if ((at == name || !isalpha((unsigned char)at[-1])) &&
		    !isalpha((unsigned char)*after))
			return true;
	}
	return !strcmp(name, "syslog");
}

/* A shell, or a young process under one, may well have its results on stdout: `dump >out.sql`. */
static bool stdout_is_log(const struct hearing *hearing, const struct process_view *view)
{
	if (view->serves)
		return true;
	return !program_is_shell(view->comm) &&
	       (!process_view_find(&hearing->processes, view->parent) ||
		!process_is_young(hearing, view));
}

static bool process_logs_to(const struct hearing *hearing, const struct process_view *view,
			    uint64_t file_id)
{
	return view && (view->stdio[1] == file_id ||
			(view->stdio[0] == file_id && stdout_is_log(hearing, view)));
}

/* At two looks running: a shell's `step 2>file` has the file there only for a moment. */
static bool file_is_stdio(const struct hearing *hearing, uint64_t file_id)
{
	const struct jobs *jobs = hearing->jobs;

	vector_each(view, &hearing->processes)
		if (process_logs_to(hearing, view, file_id) &&
		    (!jobs->looked_ns ||
		     process_logs_to(hearing, process_view_find(&jobs->processes, view->pid),
				     file_id)))
			return true;
	return false;
}

static bool file_is_log(const struct hearing *hearing, const struct found_file *file)
{
	for (size_t i = 0; i < ARRAY_SIZE(file->directories); i++)
		if (!strcmp(file->directories[i], "log") || !strcmp(file->directories[i], "logs"))
			return true;
	return file->id && (name_says_log(file->name) || file_is_stdio(hearing, file->id));
}

static void thread_weigh_call(struct hearing *hearing, const struct found_thread *thread)
{
	struct found_work work = work_of(WORK_SYSCALL, thread->tid, thread->comm,
					 thread->call_age_ns, thread->file.name);

	/* A write to a log that is still there at the next look is stuck, and so is its thread. */
	if (thread_is_ignored(hearing, thread) ||
	    (!thread->call_age_ns && file_is_log(hearing, &thread->file)))
		return;
	work.syscall = thread->syscall;
	process_view_find(&hearing->processes, thread->pid)->is_accounted_for = true;
	hearing_note(hearing, &work, true);
}

static void write_weigh(struct hearing *hearing, const struct found_write *write)
{
	const struct jobs *jobs = hearing->jobs;
	struct found_work work = work_of(WORK_WRITE, write->tid, write->comm, 0,
					 phrase("wrote to %s", write->file.name).text);

	if (!ids_contain(&jobs->bystanders, write->pid) &&
	    !rules_ignore_comm(jobs->rule.rules, write->comm) &&
	    !rules_ignore_comm(jobs->rule.rules, write->process_comm) &&
	    !file_is_log(hearing, &write->file))
		hearing_note_step(hearing, &work);
}

void files_weigh(struct hearing *hearing)
{
	vector_each(thread, &hearing->evidence->threads)
		if (thread->works)
			thread_weigh_call(hearing, thread);
	vector_each(write, &hearing->evidence->writes)
		if (!hearing->has_requests)
			write_weigh(hearing, write);
}
