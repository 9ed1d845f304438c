/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a dry run has found out: what a stop would do, and what it would meet. */
#pragma once

#include "policy/outcome.h"

enum sender { SENDER_EBBTIDE, SENDER_SYSTEMD, SENDER_RUNTIME };

/* The processes that would get one signal, at one step of the stop. */
enum wave {
	WAVE_FIRST,
	WAVE_SECOND, /* the profile's second signal, for a program that outlives the first */
	WAVE_REST, /* those that remain once the first wave has exited */
	WAVES
};

struct planned_signal {
	struct process process;
	enum wave wave;
	int signal; /* 0 if systemd would stop it, and has named no signal */
};

struct planned_signals VECTOR(struct planned_signal);

/* Times are from the first signal, unless they say otherwise. FOREVER means never. */
struct signal_forecast {
	enum sender sender;
	const char *runtime; /* for SENDER_RUNTIME */
	struct planned_signals planned;
	struct process_list spared;
	uint64_t second_if_idle_ns; /* the second signal comes then, unless known work is open */
	bool second_heeds_titles; /* it also comes once the process titles say "idle" */
	uint64_t grace_min_ns; /* SIGKILL comes no sooner than this */
	bool kill_awaits_timeout; /* nor does it come before the timeout */
};

enum transport { TRANSPORT_TCP, TRANSPORT_UDP, TRANSPORT_UNIX };

enum gate_action { ACTION_REFUSE, ACTION_HOLD, ACTION_TO_SIBLING, ACTION_LEAVE_OPEN, ACTIONS };

struct planned_gate {
	enum transport transport;
	enum gate_action action;
	struct endpoint at; /* zero for a Unix socket */
};

/* What was seen of the connections to one TCP port. */
struct port_forecast {
	uint16_t port;
	uint32_t protocols; /* a bit for each enum protocol that a parser has read there */
	bool is_ignored;
	bool has_tls;
	bool has_lasting_tls; /* a connection in TLS stayed open between two requests */
	/* These count the connections of the last sample that no parser could follow exactly. */
	uint32_t silent; /* nothing has been sent on them since the watch began */
	uint32_t joined; /* they are read, but not from their start */
	uint32_t encrypted;
	uint32_t unknown;
	uint32_t multiplexed; /* they are HTTP/2, and may have streams from before the watch */
	uint32_t
		multiplexed_max; /* over all samples, since a stream that is seen hides the doubt */
	uint32_t encrypted_streak; /* how many samples before that had an encrypted one, in a row */
};

/* What is known of the target as a worker that takes jobs from a queue. */
enum worker {
	WORKER_NONE,
	WORKER_UNSEEN, /* it has no listener, and nothing shows where its work comes from */
	WORKER_UNRECOGNISED, /* it has no listener and uses Redis, but no fetch was seen */
	WORKER_RECOGNISED,
	WORKER_NAMED, /* --consumer names its broker */
};

struct forecast {
	struct drain_report report; /* has the options, the profile, the last sample and warnings */
	struct service_status status;
	uint64_t watched_ns;
	uint64_t replies; /* begun during the watch */
	uint64_t longest_ns; /* the greatest age at which a request or a transaction was seen */

	struct signal_forecast signals;
	struct string profile_summary;
	bool profile_signal_is_unused;
	bool leaves_work_to_program; /* the profile says that it drains itself, and a stop can rely
					on that */
	bool leaves_transactions_to_program;

	struct VECTOR(struct planned_gate) gates;
	struct VECTOR(struct port_forecast) ports;
	enum worker worker;
	const char *worker_hazard; /* NULL, or why its fetches could not be held back */
	struct string tls_library; /* empty if it has none */
	struct string tls_obstacle; /* empty, or why that library cannot be read */
	bool can_announce_in_tls;

	/* With a resident agent these are its counts, and otherwise those of the last sample. */
	bool has_resident;
	uint32_t inflight;
	uint32_t unverified;
};

static inline void forecast_free(struct forecast *forecast)
{
	service_status_free(&forecast->status);
	vector_free(&forecast->signals.planned);
	process_list_free(&forecast->signals.spared);
	vector_free(&forecast->gates);
	vector_free(&forecast->ports);
}

/* Returns NULL if the target does not listen on that TCP port. */
struct port_forecast *forecast_find_port(const struct forecast *forecast, uint16_t port);

/* Call this with each connection of each sample, and forecast_begin_sample() before each sample. */
void forecast_note_work(struct forecast *forecast, const struct found_work *work);
void forecast_begin_sample(struct forecast *forecast);

/* Counts the connections whose past a stop would have to guess, and a resident agent would know. */
uint32_t port_count_older(const struct forecast *forecast, const struct port_forecast *port);
