// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A preStop hook: one `wait` on a pod, for however many calls ask for it. */
#include <poll.h>

#include "join/session.h"
#include "serve/node_private.h"

struct calls VECTOR(struct call *);

struct hook {
	struct pod *pod;
	struct hook_terms terms;
	uint64_t asked_ns;
	struct watch *watch;
	struct session *session;
	struct calls calls;
	bool is_withdrawn;
};

/* A hook in the making. */
struct question {
	struct node *node;
	bool names_pod;
	struct hook *hook;
};

void hook_free(struct hook **freed)
{
	struct hook *hook = *freed;

	if (!hook)
		return;
	session_free(&hook->session);
	watch_close(&hook->watch);
	vector_free(&hook->calls);
	free(hook);
	*freed = NULL;
}

static struct json_object *hook_record(const struct hook *hook, const struct ending *ending)
{
	const struct pod_name *pod = &hook->pod->name;
	struct json_object *record = json_new();

	json_set_text(record, "pod", pod->uid.text);
	json_set_text(record, "namespace", *pod->name.text ? pod->namespace.text : NULL);
	json_set_text(record, "name", *pod->name.text ? pod->name.text : NULL);
	if (ending->json) {
		json_object_object_foreach(ending->json, key, value)
			json_object_object_add(record, key, json_object_get(value));
	} else {
		json_set_text(record, "outcome", "error");
		json_set_text(record, "error", ending->text);
		json_set_number(record, "elapsed_ms", (clock_now_ns() - hook->asked_ns) / MS_NS);
	}
	json_set_flag(record, "hung_up", hook->is_withdrawn);
	json_set_flag(record, "capped", hook->terms.was_capped);
	return record;
}

/* Dropped if the reader is behind: other pods' hooks must not wait for it. */
static void record_log(struct json_object *record)
{
	if (poll(&(struct pollfd){ STDOUT_FILENO, POLLOUT, 0 }, 1, 0) != 1)
		return;
	puts(json_line(record));
	fflush(stdout);
}

static void on_ended(void *context, const struct ending *ending)
{
	AUTO(hook_free) struct hook *hook = context;
	AUTO_JSON struct json_object *record = hook_record(hook, ending);
	struct pod *pod = hook->pod;
	struct node *node = pod->node;
	/* It joined somebody else's `wait`, which knew nothing of its min-wait. */
	bool is_early = ending->outcome == OUTCOME_DRAINED && !ending->signal &&
			!json_flag(ending->json, "exited") && !json_flag(ending->json, "gated") &&
			clock_now_ns() - hook->asked_ns < hook->terms.options.min_wait_ns;

	if (!is_early)
		record_log(record);
	watch_close(&hook->watch);
	pod->hook = NULL;
	node->hooks--;
	pod_stir(pod);
	vector_each(call, &hook->calls) {
		/* One that came after the others had hung up is owed a drain of its own too. */
		if (is_early || hook->is_withdrawn)
			call_repeat(*call);
		else
			call_reply(*call, ending->json ? HTTP_OK : HTTP_INTERNAL,
				   "application/json", json_line(record));
	}
	if (node->is_retiring)
		node_retire(node);
}

static void on_hangup(void *context, struct call *call)
{
	struct hook *hook = context;

	vector_each(each, &hook->calls)
		if (*each == call)
			vector_remove(&hook->calls, each);
	if (!hook->calls.count && !hook->is_withdrawn) {
		hook->is_withdrawn = true;
		session_withdraw(hook->session);
	}
}

static void hook_start(struct hook *hook)
{
	struct pod *pod = hook->pod;
	const struct node_setup *setup = &pod->node->setup;
	const struct options *options = &hook->terms.options;

	/* Early, so that hooks which come together share a first look. The drain reports a failure.
	 */
	if (!watch_open(&hook->watch, setup->observer, &pod->group, options))
		watch_follow(hook->watch);
	hook->asked_ns = clock_now_ns();
	hook->session = session_start(&(struct session_setup){
		.loop = setup->loop,
		.observer = setup->observer,
		.group = &pod->group,
		.options = options,
		.asked_ns = hook->asked_ns,
		.ended = on_ended,
		.context = hook,
		.is_silent = true,
	});
	pod->hook = hook;
	pod->node->hooks++;
}

static int parameter_take(void *context, const char *key, const char *value)
{
	struct question *question = context;
	struct hook *hook = question->hook;

	if (!question->names_pod || !selection_has_key(key))
		return hook_terms_take(&hook->terms, key, value);
	if (hook->pod)
		return fail(-EINVAL, "name the pod once, with port= or pod=");
	return selection_find(question->node, key, value, &hook->pod);
}

void hook_answer(struct node *node, struct pod *pod, struct call *call)
{
	AUTO(hook_free) struct hook *hook = NEW(struct hook);
	int err;

	hook->pod = pod;
	hook_terms_begin(&hook->terms, node->setup.options);
	err = call_read_query(call, parameter_take, &(struct question){ node, !pod, hook });
	err = err ?: hook_terms_complete(&hook->terms, node->setup.options);
	if (!err && !hook->pod)
		err = fail(-EINVAL,
			   "say which pod: /drain?port=N with a port that it listens on, or "
			   "/drain?pod=NAMESPACE/NAME");
	if (err) {
		/* The kubelet shows nobody the reply. */
		log_note("refused a hook%s%s: %s", pod ? " of pod " : "",
			 pod ? pod_phrase(&pod->name).text : "", failure_text());
		call_reply_text(call, err == -ENOENT ? HTTP_NOTFOUND : HTTP_BADREQUEST,
				failure_text());
		return;
	}

	pod = hook->pod;
	if (!pod->hook) {
		hook_start(hook);
		hook = NULL;
	}
	vector_append(&pod->hook->calls, call);
	call_defer(call, on_hangup, pod->hook);
}
