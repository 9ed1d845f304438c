// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A syscall in progress is work, and so is a write between samples, unless it is to a log. */
#include <ctype.h>
#include <string.h>

#include "base/auto.h"
#include "policy/jobs_rules.h"
#include "policy/process_list.h"

/* Matches app.log, access_log, error.log.1 and logfile, but not catalog.csv or login.db. */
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

/* In `dump >out.sql`, stdout is a job's result. That is likely for a shell or a young child. */
static bool stdout_is_log(const struct evaluation *evaluation, const struct process_view *view)
{
	if (view->serves)
		return true;
	return !program_is_shell(view->comm) &&
	       (!process_view_find(&evaluation->processes, view->parent) ||
		!process_is_young(evaluation, view));
}

static bool process_logs_to(const struct evaluation *evaluation, const struct process_view *view,
			    uint64_t file_id)
{
	return view && (view->stdio[1] == file_id ||
			(view->stdio[0] == file_id && stdout_is_log(evaluation, view)));
}

/*
 * The file must be stdio at two samples in a row, because a shell's `step 2>file` redirects only
 * for a moment.
 */
static bool file_is_stdio(const struct evaluation *evaluation, uint64_t file_id)
{
	const struct jobs *jobs = evaluation->jobs;

	vector_each(view, &evaluation->processes)
		if (process_logs_to(evaluation, view, file_id) &&
		    (!jobs->sampled_ns ||
		     process_logs_to(evaluation, process_view_find(&jobs->processes, view->pid),
				     file_id)))
			return true;
	return false;
}

static bool file_is_log(const struct evaluation *evaluation, const struct found_file *file)
{
	for (size_t i = 0; i < ARRAY_SIZE(file->directories); i++)
		if (!strcmp(file->directories[i], "log") || !strcmp(file->directories[i], "logs"))
			return true;
	return file->id && (name_says_log(file->name) || file_is_stdio(evaluation, file->id));
}

static void thread_evaluate_syscall(struct evaluation *evaluation,
				    const struct found_thread *thread)
{
	struct found_work work = work_of(WORK_SYSCALL, thread->tid, thread->comm,
					 thread->call_age_ns, thread->file.name);

	/* A write to a log or a health file counts only if it is stuck, and so shows in two
	 * samples. */
	if (thread_is_ignored(evaluation, thread) ||
	    (!thread->call_age_ns &&
	     (file_is_log(evaluation, &thread->file) || file_is_chore(evaluation, thread))))
		return;
	work.syscall = thread->syscall;
	process_view_find(&evaluation->processes, thread->pid)->is_accounted_for = true;
	evaluation_note(evaluation, &work, true);
}

static void write_evaluate(struct evaluation *evaluation, const struct found_write *write)
{
	const struct jobs *jobs = evaluation->jobs;
	struct found_work work = work_of(WORK_WRITE, write->tid, write->comm, 0,
					 string_format("wrote to %s", write->file.name).text);

	if (ids_contain(&jobs->bystanders, write->pid))
		return;
	if (rules_ignore_comm(jobs->rule.rules, write->comm) ||
	    rules_ignore_comm(jobs->rule.rules, write->process_comm)) {
		evaluation_dismiss(evaluation, &work, "--ignore-comm names it");
		return;
	}
	if (file_is_log(evaluation, &write->file)) {
		evaluation_dismiss(evaluation, &work, "the file looks like a log");
		return;
	}
	switch (write_classify(evaluation, write)) {
	case CHORE_NOT:
		evaluation_note_step(evaluation, &work);
		break;
	case CHORE_PERHAPS:
		evaluation_note(evaluation, &work,
				evaluation->now_ns < allowance_end_ns(evaluation));
		break;
	case CHORE_RESULT:
		/* The write is over. In any process but a monitor, it may be a step of a job. */
		work.is_harmless =
			process_view_find(&evaluation->processes, write->pid)->is_monitor;
		evaluation_note(evaluation, &work, false);
		break;
	case CHORE_HEALTH_FILE:
		evaluation_dismiss(evaluation, &work, "it looks like a health file");
		break;
	}
}

void files_evaluate(struct evaluation *evaluation)
{
	vector_each(thread, &evaluation->evidence->threads)
		if (thread->works)
			thread_evaluate_syscall(evaluation, thread);
	vector_each(write, &evaluation->evidence->writes)
		if (!evaluation->has_requests)
			write_evaluate(evaluation, write);
}
