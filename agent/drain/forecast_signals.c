// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Runs the first signal of a stop through an escalation that only records, and tells what follows.
 */
#include <signal.h>

#include "base/auto.h"
#include "drain/drain_private.h"
#include "drain/forecasting.h"

enum drain_state forecast_next_state(const struct drain *drain)
{
	struct drain_inputs inputs = step_inputs_gather(drain);

	inputs.verdict = VERDICT_DRAINED;
	return machine_on_step(DRAIN_SEALED, &inputs).next;
}

static void wave_add(struct signal_forecast *signals, enum wave wave, const struct process *process,
		     int signal)
{
	vector_append(&signals->planned, ((struct planned_signal){ *process, wave, signal }));
}

/* Returns the signal, which is 0 if it is for systemd to choose, or an error. */
static int first_wave_plan(struct signal_forecast *signals, struct drain *drain)
{
	struct first_signal first = { container_stop_signal(drain),
				      drain->terms.options->signal_to };
	bool is_ours = signals->sender == SENDER_EBBTIDE;
	int err;

	if (is_ours)
		first = profiling_address(drain);
	drain->escalation.only_records = true;
	err = stopping_first_wave(drain, is_ours ? first.signal : 0, first.to);
	if (signals->sender == SENDER_SYSTEMD)
		first.signal = 0;
	vector_each(process, &drain->escalation.signalled)
		wave_add(signals, WAVE_FIRST, process,
			 escalation_signal_for(&drain->escalation, process, first.signal));
	return err ?: first.signal;
}

static void second_wave_plan(struct signal_forecast *signals, const struct drain *drain)
{
	const struct profile *profile = drain->profiling.choice.profile;

	if (!second_signal_applies(drain))
		return;
	vector_each(process, &drain->escalation.program)
		if (process_list_has(&drain->escalation.signalled, process))
			wave_add(signals, WAVE_SECOND, process, profile->second_signal);
	signals->second_heeds_titles = profile->idle_titles.count;
	signals->second_if_idle_ns =
		profile_second_signal_times(profile, drain->terms.options, 0, FOREVER).idle_ns;
}

/* The rest get their signal once the first wave has gone, and so the program that was singled out.
 */
static void rest_plan(struct signal_forecast *signals, struct escalation *escalation, int signal)
{
	AUTO(process_list_free) struct process_list all = escalation->present;

	escalation->present = (struct process_list){};
	vector_each(process, &all)
		if (!process_list_has(&escalation->signalled, process))
			vector_append(&escalation->present, *process);
	vector_each(process, &escalation->present)
		if (process->spared)
			vector_append(&signals->spared, *process);
		else
			wave_add(signals, WAVE_REST, process,
				 escalation_signal_for(escalation, process, signal));
}

static void unit_waves_plan(struct signal_forecast *signals, const struct unit *unit)
{
	if (!unit->kill_signal)
		return;
	vector_each(each, &signals->planned) {
		bool is_left = unit->mixed_main && each->process.pid != unit->mixed_main;

		each->wave = is_left ? WAVE_REST : WAVE_FIRST;
		each->signal = is_left ? SIGKILL : unit->kill_signal;
	}
}

/* SIGKILL is furthest from a signal that is sent at once, and nearest to one at the timeout. */
static void kill_plan(struct signal_forecast *signals, struct drain *drain, uint64_t now_ns)
{
	uint64_t grace_max_ns;

	drain->judge = judge_new(drain->terms.options, now_ns);
	grace_max_ns = time_until(container_kill_ns(drain, now_ns), now_ns);
	drain->judge.deadline_ns = now_ns;
	signals->grace_min_ns = time_until(container_kill_ns(drain, now_ns), now_ns);
	signals->kill_awaits_timeout = grace_max_ns > signals->grace_min_ns;
	if (grace_max_ns == FOREVER)
		signals->grace_min_ns = FOREVER;
}

int forecast_signals(struct signal_forecast *signals, struct drain *drain)
{
	bool is_delegated = forecast_next_state(drain) == DRAIN_DELEGATING;
	int signal;

	if (is_delegated && drain->container.is_in_use) {
		signals->sender = SENDER_RUNTIME;
		signals->runtime = runtime_names[drain->container.query.runtime];
	} else if (is_delegated) {
		signals->sender = SENDER_SYSTEMD;
	}
	signal = first_wave_plan(signals, drain);
	if (signal < 0)
		return signal;
	drain->report.signal = signal;
	container_warn_of_restart(drain, is_delegated);
	second_wave_plan(signals, drain);
	rest_plan(signals, &drain->escalation, signal);
	if (signals->sender == SENDER_SYSTEMD)
		unit_waves_plan(signals, &drain->delegation.systemctl.unit);
	kill_plan(signals, drain, clock_now_ns());
	return 0;
}
