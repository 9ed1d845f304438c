// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "profile/stop.h"

#include <sys/param.h>

#include "abi/protocols.h"
#include "base/duration.h"

/* Work that would have ended in this time is cut, so it is only what a fast shutdown needs. */
#define SECOND_SIGNAL_LEAD_NS (2 * SECOND_NS)

#define RESTLESS_GAP_MAX_NS SECOND_NS

/*
 * Work that is left to the program is at the mercy of SIGKILL, and of whatever a plan does before
 * the signal. So each of these options asks us to see it finish first.
 */
static bool options_let_work_outlast_signal(const struct options *options)
{
	return options->on_timeout == ON_TIMEOUT_FORCE && options->pause == PAUSE_NEVER &&
	       (!options->given[OPTION_KILL_AFTER] ||
		options->kill_after_ns >= options->timeout_ns);
}

enum reliance profile_reliance(const struct profile *profile, const struct options *options,
			       const struct stop_facts *facts)
{
	const struct options *own = &profile->options;
	int signal = options->given[OPTION_SIGNAL] ? options->signal : facts->own_signal;

	if (options_strength(options) < STRENGTH_STOP || !facts->is_ours ||
	    !profile_concerns_signal(profile) || (signal && signal != own->signal))
		return RELIES_ON_NOTHING;
	/* With no handler, it is still starting or is another program of that name. */
	if (!facts->catches_signal && !facts->was_named)
		return RELIES_ON_NOTHING;
	if (options->given[OPTION_SIGNAL_TO] && options->signal_to != own->signal_to)
		return RELIES_FOR_SIGNAL;
	if (!facts->catches_signal || !facts->is_alone || !options_let_work_outlast_signal(options))
		return RELIES_FOR_SECOND_SIGNAL;
	return RELIES_FOR_WORK;
}

static bool has_clients_that_cannot_be_told(const struct snapshot *seen)
{
	return seen->counts.unannounced && (seen->counts.unannounced_reason == UNANNOUNCED_OPAQUE ||
					    unannounced_is_in_tls(seen->counts.unannounced_reason));
}

/* Only the program knows whether a multiplexed connection is idle. */
static bool work_is_awaited(const struct found_work *work, const struct snapshot *seen,
			    uint64_t since_ns)
{
	if (work->guess == GUESS_HIDDEN_CALL || work->guess == GUESS_SHORT_WORD)
		return false;
	if (work->age_ns >= time_until(seen->taken_ns, since_ns))
		return true;
	return work->is_exact && (work->kind == WORK_REQUEST || work->kind == WORK_RESPONSE) &&
	       !has_clients_that_cannot_be_told(seen);
}

bool sample_has_work_to_await(const struct snapshot *seen, uint64_t since_ns)
{
	const __u32 *work = seen->counts.work;

	if (seen->incomplete || work[WORK_QUEUED] || work[WORK_HANDSHAKE] || work[WORK_STREAM] ||
	    work[WORK_BUSY_FILE] || work[WORK_TRANSACTION] || work[WORK_CONSUMER] ||
	    work[WORK_DATAGRAM])
		return true;
	for (size_t i = 0; i < seen->blocker_count; i++)
		if (work_is_awaited(&seen->blockers[i], seen, since_ns))
			return true;
	return false;
}

/* An unknown protocol in clear text may be in one long exchange, such as an upload over SSH. */
bool sample_has_restless_clients(const struct snapshot *seen)
{
	for (const struct found_work *each = seen->blockers;
	     each < seen->blockers + seen->blocker_count; each++)
		if (each->local.port && each->kind != WORK_UPSTREAM &&
		    each->protocol != PROTOCOL_ENCRYPTED && each->protocol != PROTOCOL_HTTP1 &&
		    each->protocol != PROTOCOL_HTTP2)
			return false;
	return has_clients_that_cannot_be_told(seen) &&
	       time_after(seen->active_ns, RESTLESS_GAP_MAX_NS) >= seen->taken_ns;
}

uint64_t handler_delay_ns(const struct options *options)
{
	return MIN(options->presume_busy_ns, options->timeout_ns / 3);
}

bool sample_has_known_work(const struct snapshot *seen)
{
	const __u32 *work = seen->counts.work;

	return work[WORK_REQUEST] || work[WORK_RESPONSE] || work[WORK_TRANSACTION];
}

struct second_signal_times profile_second_signal_times(const struct profile *profile,
						       const struct options *options,
						       uint64_t signalled_ns, uint64_t kill_ns)
{
	uint64_t lead_ns = MIN(SECOND_SIGNAL_LEAD_NS, time_until(kill_ns, signalled_ns) / 4);
	uint64_t last_ns = kill_ns == FOREVER ? FOREVER : kill_ns - lead_ns;
	uint64_t delay_ns = FOREVER;

	if (profile->second_signal_time == SECOND_AFTER_PRESUME_BUSY)
		delay_ns = options->presume_busy_ns;
	else if (profile->second_signal_time == SECOND_AFTER_DELAY)
		delay_ns = profile->second_signal_delay_ns;
	return (struct second_signal_times){ MIN(time_after(signalled_ns, delay_ns), last_ns),
					     last_ns };
}
