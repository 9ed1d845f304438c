// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Tells the checks, scrapes and pushes of metrics among a service's own HTTP requests. */
#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/auto.h"
#include "policy/jobs_rules.h"

#define ROUNDS_MAX 32
/* A job's requests go to a few peers, or to each of many once. */
#define ROUND_PEERS_MIN 8
#define ROUND_REPEATS_MIN 3
/* A peer that is asked again sooner than this is being worked with, and not checked on. */
#define CHECK_GAP_MIN_NS (500 * MS_NS)
/* A check's result is stored within this time. */
#define RESULT_NS (300 * MS_NS)
/* Replies that are larger than this are the parts of a download. */
#define CHECK_REPLY_BYTES_MAX (256 << 10)
#define ID_DIGITS_MIN 4

bool request_only_reads(const struct outbound_request *request)
{
	return !strncmp(request->line, "GET ", 4) || !strncmp(request->line, "HEAD ", 5);
}

/* Whether a part of the path is a number or an id, as in /patients/42/health. */
static bool path_names_record(const char *path)
{
	size_t digits = 0;

	for (const char *at = path; *at; at++) {
		if (*at == '/' && isdigit((unsigned char)at[1]))
			return true;
		digits = *at == '/' ? 0 : digits + !!isdigit((unsigned char)*at);
		if (digits >= ID_DIGITS_MIN)
			return true;
	}
	return false;
}

/* Ordinary words may be the business of a job too, as in POST /orders/ready. */
static bool path_names_check(const struct outbound_request *request)
{
	static const char *const own[] = { "healthz",	   "healthcheck", "health-check",
					   "health_check", "heartbeat",	  "livez",
					   "liveness",	   "readyz",	  "readiness",
					   "ping",	   "prometheus" };
	static const char *const ordinary[] = { "health", "healthy", "live", "alive", "ready" };
	const char *slash = strrchr(request->line, '/'), *name = slash ? slash + 1 : "";

	if (word_is_among(name, own, ARRAY_SIZE(own)))
		return true;
	if (path_names_record(request->line))
		return false;
	return !strcasecmp(name, "metrics") ||
	       (request_only_reads(request) && word_is_among(name, ordinary, ARRAY_SIZE(ordinary)));
}

/* A Pushgateway takes the labels of what is pushed as the rest of the path. */
static bool request_is_named_check(const struct outbound_request *request)
{
	return request->is_ignored || !strncmp(request->line, "OPTIONS ", 8) ||
	       strstr(request->line, " /metrics/job") ||
	       (request->is_whole && path_names_check(request));
}

/* Whether it goes over many peers, with no beginning or end. */
static bool round_is_steady(const struct round *round)
{
	size_t repeats = 0;

	if (round->visit_count < ROUND_PEERS_MIN)
		return false;
	for (size_t i = 0; i < round->visit_count; i++)
		repeats += round->visits[i].is_repeated;
	return request_is_named_check(&round->request) ||
	       (repeats >= ROUND_REPEATS_MIN && round->request.is_whole && !round->is_download &&
		request_only_reads(&round->request));
}

static struct round *round_find(const struct chores *chores, const struct found_outbound *out)
{
	vector_each(round, &chores->rounds)
		if (round->pid == out->through.pid &&
		    !strcmp(round->request.line, out->request.line) &&
		    round->request.is_whole == out->request.is_whole &&
		    round->request.is_ignored == out->request.is_ignored)
			return round;
	return NULL;
}

/* If there are too many, the one with the fewest peers gives way. */
static struct round *round_add(struct chores *chores, const struct found_outbound *out)
{
	struct round *place;

	if (chores->rounds.count < ROUNDS_MAX)
		vector_append(&chores->rounds, (struct round){});
	place = chores->rounds.items;
	vector_each(round, &chores->rounds)
		if (round->visit_count < place->visit_count ||
		    (round->visit_count == place->visit_count &&
		     round->active_ns < place->active_ns))
			place = round;
	*place = (struct round){ .pid = out->through.pid, .request = out->request };
	return place;
}

static struct visit *visit_find(struct round *round, const struct endpoint *peer)
{
	for (size_t i = 0; i < round->visit_count; i++)
		if (!memcmp(&round->visits[i].peer, peer, sizeof(*peer)))
			return &round->visits[i];
	return NULL;
}

static void round_note(struct round *round, const struct found_outbound *out, uint64_t now_ns)
{
	struct visit *visit = visit_find(round, &out->peer);
	uint64_t asked_ns = time_until(now_ns, out->spoke_ago_ns);

	round->active_ns = MAX(round->active_ns,
			       time_until(now_ns, MIN(out->spoke_ago_ns, out->heard_ago_ns)));
	round->is_download |= out->received_bytes / (out->segs_out ?: 1) > CHECK_REPLY_BYTES_MAX;
	if (visit) {
		visit->is_repeated |= asked_ns >= visit->asked_ns + CHECK_GAP_MIN_NS;
		visit->asked_ns = MAX(visit->asked_ns, asked_ns);
	} else if (round->visit_count < ROUND_PEERS_MAX) {
		round->visits[round->visit_count++] = (struct visit){ out->peer, asked_ns, false };
	}
}

void checks_evaluate(struct evaluation *evaluation)
{
	struct chores *chores = &evaluation->jobs->chores;
	uint64_t recent_ns =
		time_until(evaluation->jobs->sampled_ns ?: evaluation->now_ns, RESULT_NS);

	/* A proxy's requests are its clients', however alike they are. */
	vector_each(out, &evaluation->evidence->outbound)
		if (out->request.line[0] &&
		    (!evaluation->has_requests || request_is_named_check(&out->request)))
			round_note(round_find(chores, out) ?: round_add(chores, out), out,
				   evaluation->now_ns);
	vector_each(round, &chores->rounds) {
		struct process_view *view = process_view_find(&evaluation->processes, round->pid);
		bool is_steady = round_is_steady(round);

		if (!view)
			continue;
		view->makes_rounds |= is_steady;
		view->is_monitor |= is_steady && round->request.is_ignored;
		if (!is_steady && !round->request.is_ignored)
			continue;
		view->has_made_checks = true;
		view->has_just_checked |= round->active_ns >= recent_ns;
	}
}

bool request_is_check(const struct evaluation *evaluation, const struct found_outbound *out)
{
	const struct round *round = round_find(&evaluation->jobs->chores, out);

	return request_is_named_check(&out->request) || (round && round_is_steady(round));
}

bool request_is_repeated(const struct evaluation *evaluation, const struct found_outbound *out)
{
	struct round *round = round_find(&evaluation->jobs->chores, out);
	const struct visit *visit = round ? visit_find(round, &out->peer) : NULL;

	return visit && visit->is_repeated && out->request.is_whole;
}
