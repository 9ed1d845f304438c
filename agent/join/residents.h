/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A caller's view of the resident agents that share its state directory. One that fails the caller
 * is named once, and not asked again. The caller's own observer is loaded only if it is needed.
 */
#pragma once

#include "join/hello.h"
#include "observe/observer.h"

struct resident {
	uint64_t id; /* its pid, as it knows it */
	pid_t peer; /* its pid in our namespace; 0 until we have connected */
	bool has_failed;
};

/* Set `use`, and zero the rest. */
struct residents {
	enum observer_use use;
	struct observer *observer;
	struct VECTOR(struct resident) known;
};

void residents_free(struct residents *residents);

/* Loads the caller's own observer now, unless there is an agent that may make it needless. */
int residents_prepare(struct residents *residents);

int residents_load_observer(struct residents *residents);

struct answer {
	enum offer offer; /* never OFFER_REFUSAL, which has been reported */
	uint64_t resident;
	int fd;
	struct json_object *reply;
};

void answer_free(struct answer *answer);

/* Asks each agent in turn, until one has something to offer. It blocks for up to 2 s for each. */
struct answer residents_ask(struct residents *residents, const struct drain_request *request,
			    const struct cgroup *group);

/* Returns the id of the agent that has this pid in our namespace, or 0. */
uint64_t residents_find(const struct residents *residents, pid_t peer);

/* `what` completes the sentence "ebbtide serve ...". */
void residents_give_up(struct residents *residents, uint64_t id, const char *what);
