// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The parts of a target's config that change in the course of a drain. */
#include <time.h>

#include "base/duration.h"
#include "observe/target_private.h"

static void seal_explain(const struct target *target, const struct seal *seal)
{
	if (seal->sealed != target->config.sealed)
		explain(target->group.name, "seal: %s",
			seal->sealed ? "on, so new requests on open connections are held back" :
				       "lifted");
	else if (seal->hold_syns != target->config.hold_syns)
		explain(target->group.name, "gate: SYNs are %s",
			seal->hold_syns ? "dropped, as they cannot be refused yet" :
					  "no longer dropped");
}

int target_set_seal(struct target *target, const struct seal *seal)
{
	struct target_config config = target->config;

	seal_explain(target, seal);
	config.sealed = seal->sealed;
	config.hold_syns = seal->hold_syns;
	config.gate_is_closed = seal->gate_is_closed;
	config.cookies_go_elsewhere = seal->cookies_go_elsewhere;
	config.lifts_ns = seal->expires_ns;
	config.expires_ns = seal->expires_ns;
	return config_store(target, &config);
}

int target_lift_seal(struct target *target, uint64_t lifts_ns, uint64_t expires_ns)
{
	struct target_config config = target->config;

	config.lifts_ns = lifts_ns;
	config.expires_ns = expires_ns;
	return config_store(target, &config);
}

int target_set_draining(struct target *target, uint64_t conversation_ns, uint64_t silence_until_ns)
{
	struct target_config config = target->config;

	config.draining = true;
	config.announces = target_is_announcing(target);
	config.conversation_ns = conversation_ns;
	config.silence_until_ns = silence_until_ns;
	return config_store(target, &config);
}

int target_set_letting_go(struct target *target, bool lets_go)
{
	struct target_config config = target->config;

	if (lets_go && !config.lets_go && target->seen.counts.sessions)
		explain(target->group.name,
			"from now on, sessions are closed between transactions");
	config.lets_go = lets_go;
	config.lets_go_ns = clock_now_ns();
	return config.lets_go == target->config.lets_go ? 0 : config_store(target, &config);
}

int target_set_timed_out(struct target *target, uint64_t pause_ns)
{
	struct target_config config = target->config;

	config.pause_ns = pause_ns;
	return config_store(target, &config);
}

int target_set_awaits_transactions(struct target *target, bool awaits, uint64_t unix_busy_ns)
{
	struct target_config config = target->config;

	if (config.awaits_transactions == awaits && config.unix_busy_ns == unix_busy_ns)
		return 0;
	config.awaits_transactions = awaits;
	config.unix_busy_ns = unix_busy_ns;
	return config_store(target, &config);
}

int target_set_signalled(struct target *target)
{
	struct target_config config = target->config;
	struct timespec coarse;

	/* The packet programs compare this with the coarse clock, which lags by up to a tick. */
	clock_gettime(CLOCK_MONOTONIC_COARSE, &coarse);
	config.signalled_ns = coarse.tv_sec * SECOND_NS + coarse.tv_nsec;
	return config_store(target, &config);
}

int target_clear_signalled(struct target *target)
{
	struct target_config config = target->config;

	config.signalled_ns = 0;
	return config_store(target, &config);
}

/* Keeps what is known of the service, and what a watcher has turned on. */
static struct target_config config_without_drain(const struct target_config *config)
{
	return (struct target_config){
		.tls_since_ns = config->tls_since_ns,
		.follows_outbound = config->follows_outbound,
		.serves_grpc = config->serves_grpc,
		.handlers = config->handlers,
	};
}

void target_end_drain(struct target *target)
{
	uint64_t paths = target->rules.paths.digest, agents = target->rules.agents.digest;
	bool was_draining = target->config.draining;

	if (target->config.sealed)
		explain(target->group.name, "seal: removed");
	target_stop_announcing(target);
	tls_end_drain(target);
	target_want_sample(target, FOREVER);
	/* The drain is over whether the kernel can be told now or only at the next sample. */
	target->config = config_without_drain(&target->config);
	target->config_is_stale = config_store(target, &target->config);
	writes_stop(target);
	jobs_end_drain(&target->jobs);
	/* If this fails, the watcher's next sample tries again. */
	if (target->watcher_options && target_is_shared(target))
		target_configure(target, target->watcher_options, clock_now_ns());
	/* A sample clears the drain's marks from the connections, and judges their requests again.
	 */
	if (was_draining || paths != target->rules.paths.digest ||
	    agents != target->rules.agents.digest)
		target->stale_before_ns = clock_now_ns();
}
