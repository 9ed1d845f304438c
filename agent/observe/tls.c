// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A target's side of reading inside TLS: what its users ask for, and what the kernel is told. */
#include "base/duration.h"
#include "observe/probe_set.h"
#include "observe/prober.h"
#include "observe/target_private.h"

static enum tls_mode mode_in_force(const struct target_tls *tls)
{
	if (tls->is_drained && tls->drain_mode != TLS_OFF)
		return tls->drain_mode;
	return tls->is_watched ? TLS_READ : TLS_OFF;
}

/* If the kernel cannot be told now, it is told at the next sample. */
static void config_update(struct target *target, uint64_t since_ns)
{
	struct target_config config = target->config;

	config.tls_since_ns = since_ns;
	config.announces_in_tls = since_ns && mode_in_force(&target->tls) == TLS_ANNOUNCE;
	config.serves_grpc = target->tls.status.serves_grpc;
	if (config.tls_since_ns != target->config.tls_since_ns ||
	    config.announces_in_tls != target->config.announces_in_tls ||
	    config.serves_grpc != target->config.serves_grpc) {
		target->config = config;
		target->config_is_stale = config_store(target, &config);
	}
}

static bool job_begin(struct target *target)
{
	struct observer *observer = target->observer;

	observer->prober = observer->prober ?: prober_start(observer->tracker);
	if (observer->prober)
		target->tls.job = prober_job_new(observer->prober);
	return target->tls.job;
}

void tls_demand_probes(struct target *target)
{
	struct target_tls *tls = &target->tls;
	struct tls_demand demand = { .mode = mode_in_force(tls) };
	enum tls_need need;

	if (!tls->is_watched && !tls->is_drained)
		return;
	need = tls_demand_fill(&demand, &target->found.evidence, &target->found.tls_holders,
			       tls->is_drained ? tls->expects_new_clients : true);
	if (demand.mode != TLS_OFF && target->is_tracked) {
		demand.since_ns = target->config.tls_since_ns;
		if (!demand.since_ns && need >= TLS_NEED_FOR_LISTENER)
			demand.since_ns = clock_now_ns();
	}
	config_update(target, demand.since_ns);
	if (tls->job || (need && job_begin(target)))
		prober_job_demand(tls->job, &demand);
	vector_free(&demand.processes);
}

static void notes_explain(const struct target *target)
{
	struct notes notes = prober_job_take_notes(target->tls.job);

	vector_each(note, &notes)
		explain(target->group.name, "%s", note->text);
	vector_free(&notes);
}

void tls_take_status(struct target *target)
{
	bool was_known = target->tls.status.library;

	if (target->tls.job) {
		notes_explain(target);
		target->tls.status = prober_job_status(target->tls.job);
		if (target->tls.status.library && !was_known)
			explain(target->group.name, "its TLS library is %s",
				target->tls.status.library);
		config_update(target, target->config.tls_since_ns);
	}
	target->seen.tls = target->tls.status;
}

void tls_stop(struct target *target)
{
	if (target->tls.status.probed_processes)
		explain(target->group.name, "detaching the TLS probes");
	if (target->tls.job)
		prober_job_end(&target->tls.job);
	target->tls = (struct target_tls){};
}

void tls_end_drain(struct target *target)
{
	target->tls.is_drained = false;
	if (!target->tls.is_watched)
		tls_stop(target);
	config_update(target, target->tls.is_watched ? target->config.tls_since_ns : 0);
	/* The next sample may be far off, and the tracer must let go now. */
	tls_demand_probes(target);
}

void target_watch_tls(struct target *target)
{
	target->tls.is_watched = true;
}

void target_drain_tls(struct target *target, enum tls_mode mode, bool expects_new_clients)
{
	target->tls.is_drained = true;
	target->tls.drain_mode = mode;
	target->tls.expects_new_clients = expects_new_clients;
	tls_demand_probes(target);
}

void target_survey_tls(struct target *target)
{
	struct tls_demand demand = { .mode = TLS_OFF };
	struct probe_kit kit = {};
	struct probe_set set = {};

	tls_demand_fill(&demand, &target->found.evidence, &target->found.tls_holders, true);
	vector_each(process, &demand.processes)
		process->need = process->need ?: TLS_NEED_SURVEY;
	probe_set_update(&set, &kit, &demand);
	target->seen.tls = target->tls.status = probe_set_status(&set, &kit);
	config_update(target, target->config.tls_since_ns);
	probe_set_free(&set, &kit);
	vector_free(&demand.processes);
}
