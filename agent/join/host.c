// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "join/host.h"

#include "base/escape.h"
#include "base/explain.h"
#include "base/timer.h"
#include "join/acceptor.h"
#include "join/host_private.h"
#include "join/lock.h"
#include "join/status.h"
#include "sys/rights.h"
#include "sys/statedir.h"

#define WITNESS_GAP_NS (100 * MS_NS)

struct host {
	struct event_base *loop;
	struct observer *observer;
	struct acceptor *acceptor;
	struct VECTOR(struct client *) clients;
	struct ids lineage; /* of the cgroup that we run in */
	bool is_retired;
};

static void client_free(struct client *client)
{
	struct host *host = client->host;

	vector_each(each, &host->clients)
		if (*each == client)
			vector_remove(&host->clients, each);
	leader_free(&client->leader);
	witness_free(&client->witness);
	wire_free(&client->wire);
	if (client->traces_writes)
		target_put_writes_trace(client->targets.items[0]);
	targets_close(&client->targets);
	request_release(&client->request);
	event_free(client->timer);
	free(client);
}

static void client_offer(struct client *client, enum offer offer, const char *reason)
{
	AUTO_JSON struct json_object *reply = offer_encode(offer, reason);

	client->offer = offer;
	wire_send(client->wire, reply);
}

/* If another caller has taken the lead, we stay for as long as it needs our witness. */
static bool lead_advance(struct client *client)
{
	if (client->leader)
		client->witness = leader_take_witness(client->leader);
	leader_free(&client->leader);
	return client->witness && !witness_is_over(client->witness);
}

static bool witness_advance(struct client *client)
{
	AUTO_JSON struct json_object *message = json_new();
	int found = client_find_earlier_work(client);

	if (found < 0)
		json_set_text(message, "error", failure_text());
	else
		json_set_flag(message, "in_flight", found);
	return wire_send(client->wire, message) && found > 0;
}

static void on_status_explained(void *context, const char *line)
{
	const struct client *client = context;
	AUTO_FREE char *text = text_for_json(line);

	json_object_array_add(client->explanations, must(json_object_new_string(text)));
}

/* The caller reads one line only, so the explanations of its sample go into the reply. */
static bool status_advance(struct client *client)
{
	AUTO_JSON struct json_object *reply = NULL;

	client->explanations = must(json_object_new_array());
	if (client->request.wants_explanations)
		explain_subscribe(target_cgroup(client->targets.items[0])->name,
				  on_status_explained, client);
	reply = status_window_close(client);
	explain_unsubscribe(client);
	json_object_object_add(reply, "debug", client->explanations);
	wire_send(client->wire, reply);
	return false;
}

static void on_timer(int fd, short what, void *context)
{
	struct client *client = context;
	uint64_t began_ns = clock_now_ns();
	bool goes_on = client->offer == OFFER_LEAD    ? lead_advance(client) :
		       client->offer == OFFER_WITNESS ? witness_advance(client) :
							status_advance(client);

	(void)fd;
	(void)what;
	if (goes_on)
		timer_set(client->timer, 2 * clock_now_ns() - began_ns + WITNESS_GAP_NS);
	else
		client_free(client);
}

/* A target has one set of rules. A `status` that names none is content with those of a drain. */
static bool request_needs_own_rules(const struct drain_request *request)
{
	for (int id = OPTION_PROFILE; id <= OPTION_CONSUMER; id++)
		if (request->options.given[id])
			return true;
	return request->options.verb != VERB_STATUS;
}

/* Returns why we would not do just what the caller itself would, or NULL. */
static const char *obstacle_find(const struct client *client, const struct json_object *hello)
{
	const struct target *target = client->targets.items[0];
	const struct cgroup *group = target_cgroup(target);
	const struct drain_request *request = &client->request;
	struct exec_env env = exec_env_own(group);

	if (group->id != client->cgroup_id)
		return cgroup_is_within(group, client->cgroup_id) ?
			       "it watches the cgroups inside one by one" :
			       "it watches that only as a part of a larger cgroup";
	if (!exec_env_covers_on_same_systemd(&env, &request->env, &request->options))
		return "it has other privileges or namespaces";
	if (target_config(target)->draining && request_needs_own_rules(request))
		return "a drain there goes by its own options";
	if (!hello_shares_setup(hello, &request->options, group))
		return "it would use other profiles, or another systemctl, docker or podman";
	return NULL;
}

/* The socket's directory is root's alone. But a root that lacks capabilities must not gain ours. */
static int caller_check(struct client *client, struct json_object *hello)
{
	struct ucred peer = wire_credentials(client->wire);
	int err = hello_decode(&client->request, hello);
	enum verb verb = client->request.options.verb;

	if (err)
		return err;
	if (!(1U << verb & (FOR(STOP) | FOR(WAIT) | FOR(SUSPEND) | FOR(STATUS))))
		return fail(-EINVAL, "it does not take `%s`", verb_names[verb]);
	if (!peer.pid)
		return fail(-EPERM, "it cannot see this process, from its PID namespace");
	if (peer.uid != geteuid() || rights_check_process(peer.pid, verb))
		return fail(-EPERM, "this process lacks the privileges for `%s`", verb_names[verb]);
	return 0;
}

/* This and the next three return false once the client is done with. */
static bool lead_begin(struct client *client)
{
	const struct host *host = client->host;
	int err = leader_host(&client->leader, host->loop, host->observer,
			      target_cgroup(client->targets.items[0]), client->timer);

	if (err) {
		client_offer(client, err == -EAGAIN ? OFFER_JOIN : OFFER_REFUSAL, failure_text());
		return false;
	}
	client_offer(client, OFFER_LEAD, NULL);
	leader_admit_founder(client->leader, wire_detach(&client->wire));
	return true;
}

static bool status_begin(struct client *client, const char *obstacle)
{
	if (obstacle) {
		client_offer(client, OFFER_REFUSAL, obstacle);
		return false;
	}
	client->offer = OFFER_STATUS;
	status_window_open(client);
	timer_set(client->timer, clock_now_ns() + STATUS_WINDOW_NS);
	return true;
}

static bool drain_begin(struct client *client, const char *obstacle)
{
	if (lock_is_held(client->cgroup_id)) {
		client_offer(client, OFFER_JOIN, NULL);
		return false;
	}
	if (!obstacle)
		return lead_begin(client);
	client_offer(client, OFFER_WITNESS, obstacle);
	return true;
}

static bool client_begin(struct client *client, struct json_object *hello)
{
	AUTO(ids_free) struct ids lineage = {};
	const struct host *host = client->host;
	const char *obstacle;

	hello_lineage(hello, &lineage);
	if (!lineage.count)
		return false;
	client->cgroup_id = lineage.items[0];
	/* A stop of the cgroup that we run in would end its own drain. */
	if (!host->is_retired && !ids_contain(&host->lineage, client->cgroup_id))
		targets_open_overlapping(&client->targets, host->observer, &lineage);
	if (!client->targets.count) {
		client_offer(client, OFFER_NOTHING, NULL);
		return false;
	}
	if (caller_check(client, hello)) {
		client_offer(client, OFFER_REFUSAL, failure_text());
		return false;
	}
	obstacle = obstacle_find(client, hello);
	return client->request.options.verb == VERB_STATUS ? status_begin(client, obstacle) :
							     drain_begin(client, obstacle);
}

/* A caller that has a witness shuts down its side once its own drain has begun. */
static void on_message(void *context, struct json_object *message)
{
	struct client *client = context;

	if (client->offer == OFFER_WITNESS && !message) {
		client->attached_ns = clock_now_ns();
		timer_set(client->timer, 0);
	} else if (client->offer == OFFER_NOTHING && (!message || !client_begin(client, message))) {
		client_free(client);
	}
}

static void on_caller(void *context, int fd)
{
	struct client *client = NEW(struct client);
	struct host *host = context;

	client->host = host;
	client->wire = wire_new(host->loop, fd, on_message, client);
	client->timer = must(evtimer_new(host->loop, on_timer, client));
	vector_append(&host->clients, client);
}

/* Otherwise the next caller would report an agent as gone that has long been replaced. */
static void leftovers_sweep(void)
{
	AUTO(ids_free) struct ids listed = {};

	statedir_list(RESIDENT_SUFFIX, &listed);
	vector_each(id, &listed) {
		AUTO_CLOSE int fd = wire_connect_to(*id, RESIDENT_SUFFIX);

		if (fd == -ECONNREFUSED)
			unlink(statedir_file(*id, RESIDENT_SUFFIX).text);
	}
}

int host_open(struct host **opened, struct event_base *loop, struct observer *observer)
{
	AUTO(cgroup_close) struct cgroup home = {};
	struct host *host;
	int fd;

	leftovers_sweep();
	fd = wire_listen_at(getpid(), RESIDENT_SUFFIX);
	if (fd < 0)
		return fd;
	host = NEW(struct host);
	*host = (struct host){ loop, observer,
			       .acceptor = acceptor_new(loop, fd, on_caller, host) };
	if (!cgroup_open_by_pid(&home, getpid()))
		cgroup_list_lineage(&home, &host->lineage);
	*opened = host;
	return 0;
}

void host_retire(struct host *host)
{
	host->is_retired = true;
}

void host_close(struct host **closing)
{
	struct host *host = *closing;

	if (!host)
		return;
	unlink(statedir_file(getpid(), RESIDENT_SUFFIX).text);
	acceptor_free(&host->acceptor);
	while (host->clients.count)
		client_free(host->clients.items[--host->clients.count]);
	vector_free(&host->clients);
	ids_free(&host->lineage);
	free(host);
	*closing = NULL;
}
