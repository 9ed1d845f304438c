// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "drain/escalation.h"

#include <signal.h>
#include <string.h>

#include "base/auto.h"
#include "base/duration.h"
#include "base/explain.h"
#include "base/signame.h"

/* A fork bomb must not keep us from the deadline. */
#define RESCANS_MAX 16

/* A child answers its parent within this time. A loop that never rests is signalled anyway. */
#define EVENT_LOOP_REST_NS (20 * MS_NS)
#define EVENT_LOOP_TRIES 15

void escalation_free(struct escalation *escalation)
{
	claims_release(&escalation->claims);
	ids_free(&escalation->callers);
	process_list_free(&escalation->program);
	process_list_free(&escalation->present);
	process_list_free(&escalation->signalled);
}

void escalation_reset(struct escalation *escalation)
{
	claims_release(&escalation->claims);
	escalation->sole_victim = 0;
	escalation->trapping_shell = 0;
	escalation->program.count = 0;
	escalation->signalled.count = 0;
	escalation->failure = (struct string){};
}

void escalation_single_out(struct escalation *escalation, const struct process_list *program,
			   int others_signal)
{
	escalation->program.count = 0;
	vector_each(process, program)
		vector_append(&escalation->program, *process);
	escalation->others_signal = others_signal;
}

int escalation_survey(struct escalation *escalation)
{
	int err = procs_list(escalation->group, &escalation->callers, &escalation->present);

	vector_each(process, &escalation->present)
		process->spared |=
			escalation->sole_victim && process->pid != escalation->sole_victim;
	return err;
}

bool escalation_is_over(const struct escalation *escalation)
{
	size_t spared = process_list_count_spared(&escalation->present);

	if (spared)
		return spared == escalation->present.count;
	return !cgroup_fd_is_populated(escalation->group->dir_fd);
}

/* Lists the processes that are neither spared nor in `known`. */
static void newcomers_list(const struct escalation *escalation, const struct process_list *known,
			   struct process_list *found)
{
	found->count = 0;
	vector_each(process, &escalation->present)
		if (!process->spared && !process_list_has(known, process))
			vector_append(found, *process);
}

/*
 * Celery's handler raises an exception wherever its main thread is. If a task is then on its way to
 * a child, it is lost or run twice, or the child takes 30 s to exit. The loop may wake at any
 * moment, so this blocks, and the signal follows at once.
 */
static void event_loop_await(const struct escalation *escalation, const struct process *process,
			     int signal)
{
	if (!escalation->awaits_event_loop || !signal || signal == SIGKILL ||
	    !process_list_has(&escalation->program, process))
		return;
	explain(escalation->group->name,
		"waiting for the event loop of %s[%d] to rest, as its profile says", process->comm,
		process->pid);
	for (int try = 0; try < EVENT_LOOP_TRIES; try++)
		if (process_rests_in_event_loop(process->pid, EVENT_LOOP_REST_NS))
			return;
}

static void signal_explain(const struct escalation *escalation, const struct process *process,
			   int signal, bool is_ours)
{
	if (is_ours)
		explain(escalation->group->name, "sent %s to %s[%d]", signal_name(signal).text,
			process->comm, process->pid);
	else
		explain(escalation->group->name, "sent no %s to %s[%d], which has had it already",
			signal_name(signal).text, process->comm, process->pid);
}

/* Returns false if the process has gone, or if the signal could not be sent. */
static bool signal_send(struct escalation *escalation, const struct process *process, int signal)
{
	bool is_ours;
	int err;

	if (escalation->only_records)
		return true;
	is_ours = signal == SIGKILL || (process->pid != escalation->trapping_shell &&
					claims_take(&escalation->claims, process, signal));
	event_loop_await(escalation, process, signal);
	err = process_signal(process, is_ours ? signal : 0);
	if (err == -ESRCH)
		return false;
	if (err && is_ours && signal) {
		claims_drop(&escalation->claims, process, signal);
		escalation->failure =
			string_format("cannot send %s to %s[%d]: %s", signal_name(signal).text,
				      process->comm, process->pid, strerror(-err));
		return false;
	}
	if (signal)
		signal_explain(escalation, process, signal, is_ours);
	/* A stopped process would not act on the signal. */
	if (signal && signal != SIGKILL && signal != SIGCONT && signal != SIGSTOP)
		process_signal(process, SIGCONT);
	return true;
}

int escalation_signal_for(const struct escalation *escalation, const struct process *process,
			  int signal)
{
	if (!escalation->program.count || !signal || signal == SIGKILL)
		return signal;
	vector_each(top, &escalation->program)
		if (process_list_has(&escalation->present, top) &&
		    process_list_descends(&escalation->present, process, top->pid))
			return signal;
	return escalation->others_signal;
}

static void signal_send_and_record(struct escalation *escalation, struct process process,
				   int signal, struct process_list *record)
{
	process.signal = signal;
	if (signal_send(escalation, &process, signal))
		vector_append(record, process);
}

/* A process that cannot be signalled does not shield the rest. Later waves try it again. */
static size_t wave_send(struct escalation *escalation, const struct process_list *wave, int signal,
			struct process_list *record)
{
	size_t before = record->count;

	vector_each(process, wave)
		signal_send_and_record(escalation, *process,
				       escalation_signal_for(escalation, process, signal), record);
	process_list_sort(record);
	return record->count - before;
}

/* Rescans until no new process turns up, since any of them may have been forking. */
static int signal_everybody(struct escalation *escalation, int signal)
{
	AUTO(process_list_free) struct process_list wave = {};
	int err = 0;

	for (int scan = 0; scan < RESCANS_MAX && !err; scan++) {
		newcomers_list(escalation, &escalation->signalled, &wave);
		if (!wave.count)
			break;
		if (!wave_send(escalation, &wave, signal, &escalation->signalled) &&
		    *escalation->failure.text)
			break;
		err = escalation_survey(escalation);
	}
	return err;
}

/* Going on would end in SIGKILL for a service that was never asked to stop. */
static int first_wave_check(const struct escalation *escalation)
{
	if (!escalation->signalled.count && *escalation->failure.text)
		return fail(-EPERM, "%s", escalation->failure.text);
	return 0;
}

int escalation_begin(struct escalation *escalation, int signal, enum signal_to to)
{
	AUTO(process_list_free) struct process_list mains = {};
	int err = 0;

	if (to == SIGNAL_TO_ALL) {
		err = signal_everybody(escalation, signal);
	} else {
		if (escalation->program.count)
			process_list_programs(&escalation->present, &mains);
		else
			process_list_mains(&escalation->present, &mains);
		wave_send(escalation, &mains, signal, &escalation->signalled);
	}
	return err ?: first_wave_check(escalation);
}

int escalation_begin_with(struct escalation *escalation, const struct process *process, int signal)
{
	signal_send_and_record(escalation, *process, signal, &escalation->signalled);
	return first_wave_check(escalation);
}

void escalation_list_awaited(const struct escalation *escalation, struct process_list *awaited)
{
	awaited->count = 0;
	vector_each(process, &escalation->present)
		if (!process->spared && process_list_has(&escalation->signalled, process))
			vector_append(awaited, *process);
	vector_each(process, awaited)
		process->signal = process_list_find(&escalation->signalled, process->pid)->signal;
}

int escalation_advance(struct escalation *escalation, int signal, struct process_list *awaited)
{
	int err;

	escalation_list_awaited(escalation, awaited);
	if (awaited->count)
		return 0;
	err = signal_everybody(escalation, signal);
	escalation_list_awaited(escalation, awaited);
	return err;
}

bool escalation_signal_again(struct escalation *escalation, int signal)
{
	bool is_sent = false;

	vector_each(process, &escalation->program)
		if (process_list_has(&escalation->signalled, process) &&
		    signal_send(escalation, process, signal)) {
			process_list_find(&escalation->signalled, process->pid)->signal = signal;
			is_sent = true;
		}
	return is_sent;
}

void escalation_kill(struct escalation *escalation, struct process_list *killed)
{
	AUTO(process_list_free) struct process_list wave = {};

	newcomers_list(escalation, killed, &wave);

	/* cgroup.kill would take our callers too, and a container may have it read-only. */
	if (process_list_count_spared(&escalation->present) || cgroup_kill(escalation->group)) {
		wave_send(escalation, &wave, SIGKILL, killed);
		return;
	}
	vector_each(process, &wave) {
		signal_explain(escalation, process, SIGKILL, true);
		vector_append(killed, *process);
	}
	process_list_sort(killed);
}
