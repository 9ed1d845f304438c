// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A preStop hook: one `wait` on a pod, for however many calls ask for it. */
#include <malloc.h>

#include "join/session.h"
#include "serve/gate_extension.h"
#include "serve/node_private.h"
#include "serve/record.h"
#include "serve/rejoin.h"

#define JSON_TYPE "application/json"

/* Each search lists the pod's connections, and each find takes one of the rules for peers. */
#define RELAY_SEARCHES_MAX 64

/* The kubelet calls the hooks of one pod's containers within this time. */
#define SIBLING_CALLS_NS SECOND_NS

struct waiter {
	struct http_call *call;
	struct endpoint
		kubelet; /* for a relayed call, the connection that is taken for its origin */
	uint64_t deadline_ns; /* FOREVER if it accepts the hook's timeout */
};

struct hook {
	struct pod *pod;
	struct query query; /* of the call that started the hook, with the ignores of relays */
	struct options asked; /* the same, without those ignores */
	uint64_t asked_ns;
	struct target *target;
	struct consumer_gate *consumer_gate;
	struct session *session;
	struct VECTOR(struct waiter) waiters;
	struct event *overdue;
	unsigned int relay_searches;
	bool is_withdrawn;
	bool is_displaced; /* it was an outsider's, and gave way to a call from the node */
};

void hook_free(struct hook **freed)
{
	struct hook *hook = *freed;

	if (!hook)
		return;
	session_free(&hook->session);
	consumer_gate_free(&hook->consumer_gate);
	target_close(&hook->target);
	event_free(hook->overdue);
	vector_free(&hook->waiters);
	/* Give back the memory of the drains that have ended. */
	if (!hook->pod->node->hooks)
		malloc_trim(0);
	free(hook);
	*freed = NULL;
}

static struct json_object *hook_record(const struct hook *hook, const struct ending *ending)
{
	struct json_object *record = record_new(&hook->pod->name);

	if (ending->json) {
		json_object_object_foreach(ending->json, key, value)
			json_object_object_add(record, key, json_object_get(value));
	} else {
		json_set_text(record, "outcome", "error");
		json_set_text(record, "error", ending->text);
		json_set_number(record, "elapsed_ms", (clock_now_ns() - hook->asked_ns) / MS_NS);
	}
	json_set_flag(record, "hung_up", hook->is_withdrawn);
	json_set_flag(record, "capped", hook->query.terms.was_capped);
	return record;
}

static bool call_asks_for_more(const struct hook *hook, const struct http_call *call,
			       const struct ending *ending)
{
	uint64_t waited_ns = clock_now_ns() - call_asked_ns(call);
	struct query query;
	const struct options *own = &query.terms.options;

	caller_parse_query(&query, hook->pod->node, hook->pod, call);
	/* The node's calls accept each other's settle time and start, but not an outsider's. */
	if (hook->query.terms.is_outsiders) {
		if (ending_is_drained_and_running(ending) && own->settle_ns > hook->asked.settle_ns)
			return true;
		if (call_asked_ns(call) > hook->asked_ns + SIBLING_CALLS_NS &&
		    ending_is_early(ending, own, waited_ns))
			return true;
	}
	return ending_is_early_for_joiner(ending, &hook->asked, own, waited_ns);
}

static void call_conclude(const struct pod *pod, struct http_call *call, struct json_object *record)
{
	struct node *node = pod->node;
	const struct http_request *request = call_request(call);
	AUTO_JSON struct json_object *reply = caller_of(node, call) == CALLER_NODE ?
						      json_object_get(record) :
						      record_for_outsider(record);

	if (json_get(record, "error"))
		delay_reply(&node->delays, &pod->name, call, STATUS_FAILED, JSON_TYPE,
			    json_line(reply));
	else
		call_reply(call, request->flaw ? request->status : STATUS_OK, JSON_TYPE,
			   json_line(reply));
}

static void hook_release_target(struct hook *hook)
{
	struct node *node = hook->pod->node;

	if (!gate_extension_is_needed(hook->consumer_gate, hook->target)) {
		consumer_gate_free(&hook->consumer_gate);
		target_close(&hook->target);
		return;
	}
	gate_extension_start(&hook->pod->gate_extension, &node->gate_extensions, node->setup.loop,
			     hook->consumer_gate, hook->target);
	hook->consumer_gate = NULL;
	hook->target = NULL;
}

static void on_ended(void *context, const struct ending *ending)
{
	AUTO(hook_free) struct hook *hook = context;
	AUTO_JSON struct json_object *record = hook_record(hook, ending);
	struct pod *pod = hook->pod;
	struct node *node = pod->node;
	bool is_early = !hook->is_withdrawn &&
			ending_is_early(ending, &hook->asked, clock_now_ns() - hook->asked_ns);

	if (!ending->json)
		hook_errors_add(&node->errors, pod, HOOK_ERROR_DRAIN, "gets no drain",
				ending->text);
	if (!is_early && !hook->is_displaced)
		publish_record(pod, record);
	hook_release_target(hook);
	pod->hook = NULL;
	node->hooks--;
	pod_wake(pod);
	vector_each(waiter, &hook->waiters) {
		/* A call that came after all the others had hung up gets a drain of its own too. */
		if (is_early || hook->is_withdrawn ||
		    call_asks_for_more(hook, waiter->call, ending))
			hook_join(pod, waiter->call);
		else
			call_conclude(pod, waiter->call, record);
	}
}

/* Each line of progress is a chance to correct a wrong choice of the kubelet's connection. */
static void hook_review_relays(struct hook *hook)
{
	bool has_changed = false;

	vector_each(waiter, &hook->waiters)
		if (waiter->kubelet.port)
			has_changed |= caller_ignore_relay(&hook->query.terms, hook->pod,
							   waiter->call, &waiter->kubelet);
	if (has_changed)
		session_ask(hook->session);
}

/* At the first line of progress, the drain has closed its consumer gate, if it has one. */
static void on_noted(void *context, const char *line)
{
	struct hook *hook = context;

	(void)line;
	if (!hook->consumer_gate && hook->asked.served_for == SERVED_FOR_NODE)
		hook->consumer_gate = consumer_gate_share(hook->target);
	if (!hook->is_withdrawn)
		hook_review_relays(hook);
}

static void hook_withdraw(struct hook *hook)
{
	if (hook->is_withdrawn)
		return;
	hook->is_withdrawn = true;
	session_withdraw(hook->session);
}

static void on_hangup(void *context, struct http_call *call)
{
	struct hook *hook = context;

	vector_each(waiter, &hook->waiters)
		if (waiter->call == call)
			vector_remove(&hook->waiters, waiter);
	if (!hook->waiters.count)
		hook_withdraw(hook);
}

static void overdue_schedule(struct hook *hook)
{
	uint64_t earliest_ns = FOREVER;

	vector_each(waiter, &hook->waiters)
		earliest_ns = MIN(earliest_ns, waiter->deadline_ns);
	if (earliest_ns != FOREVER)
		timer_set(hook->overdue, earliest_ns);
}

static void on_overdue(int fd, short what, void *context)
{
	struct hook *hook = context;
	AUTO_JSON struct json_object *record = record_new(&hook->pod->name);

	(void)fd;
	(void)what;
	json_set_text(record, "outcome", "aborted");
	json_set_flag(record, "timed_out", true);
	for (size_t i = hook->waiters.count; i--;) {
		struct waiter waiter = hook->waiters.items[i];

		if (waiter.deadline_ns > clock_now_ns())
			continue;
		on_hangup(hook, waiter.call);
		call_conclude(hook->pod, waiter.call, record);
	}
	overdue_schedule(hook);
}

/* An outsider must not keep another call waiting past its timeout, and into the pod's SIGKILL. */
static uint64_t call_deadline_ns(const struct hook *hook, const struct http_call *call)
{
	struct query query;

	if (!hook->query.terms.is_outsiders)
		return FOREVER;
	caller_parse_query(&query, hook->pod->node, hook->pod, call);
	if (query.terms.options.timeout_ns >= hook->asked.timeout_ns)
		return FOREVER;
	return call_asked_ns(call) + query.terms.options.timeout_ns;
}

static bool hook_ignore_relay(struct hook *hook, struct waiter *waiter)
{
	return caller_of(hook->pod->node, waiter->call) == CALLER_OUTSIDER &&
	       hook->relay_searches++ < RELAY_SEARCHES_MAX &&
	       caller_ignore_relay(&hook->query.terms, hook->pod, waiter->call, &waiter->kubelet);
}

static void hook_start(struct pod *pod, struct waiter *first)
{
	const struct http_call *call = first->call;
	const struct node_setup *setup = &pod->node->setup;
	struct hook *hook = NEW(struct hook);
	const struct options *options = &hook->query.terms.options;

	gate_extension_end(&pod->gate_extension);
	hook->pod = pod;
	hook->asked_ns = call_asked_ns(call);
	hook->overdue = must(evtimer_new(setup->loop, on_overdue, hook));
	caller_parse_query(&hook->query, pod->node, pod, call);
	hook->query.terms.options.served_for =
		hook->query.terms.is_outsiders ? SERVED_FOR_OUTSIDER : SERVED_FOR_NODE;
	hook->asked = *options;
	hook_ignore_relay(hook, first);
	/*
	 * Open the target now, so that hooks which come together share a first sample. If this
	 * fails, the drain reports it.
	 */
	if (!target_open(&hook->target, setup->observer, &pod->group, options)) {
		target_track(hook->target);
		target_want_sample(hook->target, hook->asked_ns);
	}
	hook->session = session_start(&(struct session_setup){
		.loop = setup->loop,
		.observer = setup->observer,
		.group = &pod->group,
		.options = options,
		.asked_ns = hook->asked_ns,
		.ended = on_ended,
		.noted = on_noted,
		.context = hook,
		.is_silent = true,
	});
	pod->hook = hook;
	pod->node->hooks++;
}

/* The first waiter starts the next hook, so that one has the node's terms. */
static void hook_displace(struct hook *hook, struct waiter *nodes)
{
	struct waiter first = hook->waiters.items[0];

	hook->waiters.items[0] = *nodes;
	*nodes = first;
	hook->is_displaced = true;
	hook_withdraw(hook);
}

void hook_join(struct pod *pod, struct http_call *call)
{
	struct waiter waiter = { .call = call };

	if (!pod->hook)
		hook_start(pod, &waiter);
	else if (hook_is_running(pod->hook) && hook_ignore_relay(pod->hook, &waiter))
		session_ask(pod->hook->session);
	waiter.deadline_ns = call_deadline_ns(pod->hook, call);
	vector_append(&pod->hook->waiters, waiter);
	overdue_schedule(pod->hook);
	call_defer(call, on_hangup, pod->hook);
	if (pod->hook->query.terms.is_outsiders && !pod->hook->is_displaced &&
	    caller_of(pod->node, call) == CALLER_NODE)
		hook_displace(pod->hook, &pod->hook->waiters.items[pod->hook->waiters.count - 1]);
}

bool hook_is_running(const struct hook *hook)
{
	return hook && !hook->is_withdrawn;
}
