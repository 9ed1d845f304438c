// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "join/residents.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/duration.h"
#include "join/drain_events.h"
#include "join/wire.h"
#include "sys/statedir.h"

/* A busy agent is worth waiting for, as it may know of work that the caller cannot see. */
#define PATIENCE_MAX_NS (2 * SECOND_NS)
#define PATIENCE_MIN_NS (250 * MS_NS)
#define PATIENCE_SHARE_OF_TIMEOUT 4

void residents_free(struct residents *residents)
{
	observer_close(&residents->observer);
	vector_free(&residents->known);
}

int residents_load_observer(struct residents *residents)
{
	return residents->observer ? 0 : observer_open(&residents->observer, residents->use);
}

int residents_prepare(struct residents *residents)
{
	AUTO(ids_free) struct ids listening = {};

	statedir_list(RESIDENT_SUFFIX, &listening);
	return listening.count ? 0 : residents_load_observer(residents);
}

static struct resident *resident_get(struct residents *residents, uint64_t id)
{
	vector_each(resident, &residents->known)
		if (resident->id == id)
			return resident;
	vector_append(&residents->known, ((struct resident){ .id = id }));
	return &residents->known.items[residents->known.count - 1];
}

uint64_t residents_find(const struct residents *residents, pid_t peer)
{
	vector_each(resident, &residents->known)
		if (peer && resident->peer == peer)
			return resident->id;
	return 0;
}

void residents_give_up(struct residents *residents, uint64_t id, const char *what)
{
	struct resident *resident = resident_get(residents, id);

	if (!resident->has_failed)
		log_note("warning: ebbtide serve (pid %" PRIu64
			 ") %s; going on alone, without what it has seen",
			 id, what);
	resident->has_failed = true;
}

void answer_free(struct answer *answer)
{
	fd_close(&answer->fd);
	json_object_put(answer->reply);
	answer->reply = NULL;
}

static uint64_t patience_ns(const struct options *options)
{
	if (options->verb == VERB_STATUS)
		return PATIENCE_MAX_NS;
	if (options->now)
		return PATIENCE_MIN_NS;
	return MAX(MIN(options->timeout_ns / PATIENCE_SHARE_OF_TIMEOUT, PATIENCE_MAX_NS),
		   PATIENCE_MIN_NS);
}

/* Fails with the words for residents_give_up(). */
static int answer_await(struct answer *answer, struct resident *resident, struct json_object *hello,
			uint64_t deadline_ns)
{
	int err;

	answer->fd = wire_connect_to(resident->id, RESIDENT_SUFFIX);
	if (answer->fd == -ECONNREFUSED)
		unlink(statedir_file(resident->id, RESIDENT_SUFFIX).text);
	if (answer->fd < 0)
		return fail(answer->fd, answer->fd == -EAGAIN ? "does not answer" : "has gone");
	/* `status` does not check the state directory, so anybody may have put a socket there. */
	if (socket_peer(answer->fd).uid != geteuid())
		return fail(-EPERM, "is another user's");
	resident->peer = socket_peer(answer->fd).pid;
	err = wire_call(answer->fd, hello, deadline_ns, &answer->reply);
	if (err)
		return fail(err, err == -ETIMEDOUT ? "does not answer" : "has gone");
	answer->offer = offer_decode(answer->reply);
	return 0;
}

static void answer_explain(const struct answer *answer, const struct cgroup *group)
{
	static const char *const offers[] = {
		[OFFER_NOTHING] = "does not watch it, or cannot drain it",
		[OFFER_LEAD] = "runs the drain; what follows comes from there",
		[OFFER_JOIN] = "says that it is being drained already",
		[OFFER_STATUS] = "has taken the sample",
	};
	const struct json_object *lines = json_get(answer->reply, "debug");
	const char *reason = json_text(answer->reply, "reason") ?: "it is of another version";

	if (answer->offer == OFFER_REFUSAL)
		log_note("warning: ebbtide serve (pid %" PRIu64
			 ") cannot help with %s: %s; going on alone, without what it has seen",
			 answer->resident, group->name, reason);
	else if (answer->offer == OFFER_WITNESS)
		log_note("ebbtide serve (pid %" PRIu64
			 ") cannot take this over, as %s; the drain runs here, and the requests "
			 "that it knows of are awaited too",
			 answer->resident, reason);
	else
		log_debug("%s: ebbtide serve (pid %" PRIu64 ") %s", group->name, answer->resident,
			  offers[answer->offer]);
	if (!json_object_is_type(lines, json_type_array))
		return;
	for (size_t i = 0; i < json_object_array_length(lines); i++)
		log_debug("%s", json_object_get_string(json_object_array_get_idx(lines, i)) ?: "");
}

/* Every version of `serve` listens for the endings of drains, but early ones for nothing else. */
static void early_versions_give_up(struct residents *residents, const struct ids *listening)
{
	AUTO(ids_free) struct ids running = {};

	drain_events_list_readers(&running);
	vector_each(id, &running)
		if (!ids_contain(listening, *id))
			residents_give_up(residents, *id, "is of an older version");
}

struct answer residents_ask(struct residents *residents, const struct drain_request *request,
			    const struct cgroup *group)
{
	AUTO(ids_free) struct ids listening = {};
	AUTO_JSON struct json_object *hello = NULL;

	statedir_list(RESIDENT_SUFFIX, &listening);
	vector_each(id, &listening) {
		struct resident *resident = resident_get(residents, *id);
		struct answer answer = { .resident = *id, .fd = -1 };

		if (resident->has_failed)
			continue;
		hello = hello ?: hello_encode(request, group);
		if (answer_await(&answer, resident, hello,
				 clock_now_ns() + patience_ns(&request->options)))
			residents_give_up(residents, *id, failure_text());
		else
			answer_explain(&answer, group);
		if (answer.offer > OFFER_REFUSAL)
			return answer;
		answer_free(&answer);
	}
	early_versions_give_up(residents, &listening);
	return (struct answer){ .offer = OFFER_NOTHING, .fd = -1 };
}
