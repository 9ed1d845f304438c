// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "drain/forecasting.h"

#include "base/auto.h"
#include "drain/drain_private.h"
#include "options/rules.h"

static void ports_list(struct forecast *forecast, const struct target *target)
{
	vector_each(listener, target_listeners(target)) {
		struct port_forecast port = { .port = listener->found.at.port };

		if (listener->foreign || listener->found.is_unix || listener->is_data_port ||
		    forecast_find_port(forecast, port.port))
			continue;
		port.is_ignored =
			!rules_await(target_rules(target), &(struct endpoint){}, port.port);
		vector_append(&forecast->ports, port);
	}
}

void forecast_note_sample(struct forecast *forecast, const struct drain *drain)
{
	const struct snapshot *seen = &drain->report.seen;

	ports_list(forecast, drain->target);
	forecast_begin_sample(forecast);
	for (size_t i = 0; i < seen->blocker_count; i++)
		forecast_note_work(forecast, &seen->blockers[i]);
	for (size_t i = 0; i < seen->nonblocking_count; i++)
		forecast_note_work(forecast, &seen->nonblocking[i]);
	vector_each(doubt, &target_findings(drain->target)->doubts)
		forecast_note_work(forecast, doubt);
}

static void ports_complete(struct forecast *forecast, const struct drain *drain)
{
	const struct snapshot *seen = &drain->report.seen;

	vector_each(port, &forecast->ports) {
		port->protocols |= target_port_protocols(drain->target, port->port);
		port->has_lasting_tls |=
			port->has_tls && seen->repeats && seen->repeating_port == port->port;
	}
}

static void gate_add(struct forecast *forecast, enum transport transport, enum gate_action action,
		     struct endpoint at)
{
	if (forecast->report.options->gate == GATE_OPEN)
		action = ACTION_LEAVE_OPEN;
	vector_append(&forecast->gates, ((struct planned_gate){ transport, action, at }));
}

static void tcp_gates_plan(struct forecast *forecast, const struct target *target, bool holds)
{
	vector_each(netns, target_namespaces(target)) {
		AUTO(gate_entries_free) struct gate_entries entries = {};

		gate_entries_plan(&entries, target_listeners(target), netns->inode, false);
		vector_each(entry, &entries)
			if (entry->address.listener_count)
				gate_add(forecast, TRANSPORT_TCP,
					 entry->address.sibling_count ? ACTION_TO_SIBLING :
					 holds			      ? ACTION_HOLD :
									ACTION_REFUSE,
					 entry->key.at);
	}
}

static void unix_gates_plan(struct forecast *forecast, struct drain *drain, bool holds)
{
	struct string *leak = &drain->report.gate_leak;
	bool has_tried = false;

	vector_each(listener, target_listeners(drain->target)) {
		bool is_spared = drain->terms.options->gate == GATE_OPEN ||
				 (holds && listener->found.ref.holder.start_ns);

		if (!listener->found.is_unix || listener->foreign)
			continue;
		if (!is_spared && !has_tried)
			*leak = gate_foresee_unix_leak();
		has_tried |= !is_spared;
		gate_add(forecast, TRANSPORT_UNIX,
			 is_spared || *leak->text ? ACTION_LEAVE_OPEN : ACTION_REFUSE,
			 (struct endpoint){});
	}
}

static void gates_plan(struct forecast *forecast, struct drain *drain)
{
	const struct options *options = drain->terms.options;
	const struct target *target = drain->target;
	const struct udp_sockets *sockets = &target_findings(target)->udp_sockets;
	bool holds = options->gate == GATE_HOLD || stop_is_of_activated_unit(drain, options);

	tcp_gates_plan(forecast, target, holds);
	vector_each(socket, sockets)
		if (socket->is_named && udp_may_have_clients(socket))
			gate_add(forecast, TRANSPORT_UDP,
				 udp_may_refuse(sockets, socket, target_rules(target)) ?
					 ACTION_REFUSE :
					 ACTION_LEAVE_OPEN,
				 socket->local);
	unix_gates_plan(forecast, drain, holds);
	terms_warn_of_hold(drain, options);
}

static void named_broker_check(struct drain *drain)
{
	struct rules rules;

	if (rules_build(&rules, drain->terms.options))
		return;
	vector_each(out, &target_findings(drain->target)->evidence.outbound)
		if (rules_broker_mode(&rules, &out->peer))
			return;
	drain_warn(drain, WARNING_CONSUMER,
		   "it has no connection to the address given to --consumer");
}

static enum worker worker_classify(const struct forecast *forecast, const struct drain *drain)
{
	const struct jobs *jobs = target_jobs(drain->target);

	if (drain->terms.options->given[OPTION_CONSUMER])
		return WORKER_NAMED;
	if (drain->consuming.gate && workers_fetch_doubt(drain))
		return WORKER_UNRECOGNISED;
	if (consumer_gate_is_in_use(drain->consuming.gate) || jobs->fetchers.count ||
	    jobs->idle_fetches.count)
		return WORKER_RECOGNISED;
	if (forecast->gates.count || !forecast->signals.planned.count)
		return WORKER_NONE;
	vector_each(process, &jobs->processes)
		if (process->uses_redis)
			return WORKER_UNRECOGNISED;
	return WORKER_UNSEEN;
}

static void profile_describe(struct forecast *forecast, const struct drain *drain)
{
	const struct profile *profile = drain->profiling.choice.profile;
	bool is_relied_on = drain->profiling.reliance == RELIES_FOR_WORK;

	if (!profile)
		return;
	forecast->profile_summary = string_format("%s", profile->summary ?: "");
	forecast->profile_signal_is_unused =
		profile_concerns_signal(profile) && drain->profiling.reliance == RELIES_ON_NOTHING;
	forecast->leaves_work_to_program =
		is_relied_on && profile->drains_itself && drain->terms.options->gate != GATE_OPEN;
	forecast->leaves_transactions_to_program = is_relied_on && profile->awaits_transactions;
}

int forecast_complete(struct forecast *forecast, struct drain *drain)
{
	int err;

	if (forecast_next_state(drain) == DRAIN_QUERYING_UNIT)
		drain_warn(drain, WARNING_SIGNAL,
			   "its manager had not answered yet, so a stop may signal in another way");
	profiling_step(drain);
	profile_describe(forecast, drain);
	ports_complete(forecast, drain);
	forecast->report.options = drain->terms.options;
	gates_plan(forecast, drain);
	err = forecast_signals(&forecast->signals, drain);

	forecast->worker = worker_classify(forecast, drain);
	if (forecast->worker == WORKER_NAMED)
		named_broker_check(drain);
	else if (forecast->worker == WORKER_RECOGNISED)
		forecast->worker_hazard =
			drain->consuming.gate ? consumer_gate_hazard(drain->consuming.gate) :
						"the programs that hold a fetch back did not load";
	forecast->report = drain->report;
	forecast->inflight = snapshot_inflight(&drain->report.seen);
	forecast->unverified = snapshot_unverified(&drain->report.seen);
	return err;
}
