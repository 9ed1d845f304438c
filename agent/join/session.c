// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "join/session.h"

#include <string.h>

#include "base/signame.h"
#include "base/timer.h"
#include "join/leader.h"
#include "join/lock.h"
#include "join/merge.h"
#include "join/wire.h"
#include "report/json.h"
#include "report/plain.h"
#include "report/words.h"
#include "sys/statedir.h"
#include "sys/systemd.h"

/* A leader has the lock but no socket for a moment when it starts, and again when it ends. */
#define RETRY_NS (5 * MS_NS)

#define PREDECESSOR_SEES_WORK "the drain that it took over from still sees a request"
#define RESIDENT_SEES_WORK "ebbtide serve still sees a request"
#define TOO_OLD_FOR_TLS "the ebbtide that runs the drain is too old to see inside TLS"

struct session {
	struct session_setup setup;
	struct drain_request request;
	struct leader *leader; /* NULL unless this caller is the founder */
	struct wire *wire;
	struct wire *predecessor; /* NULL unless this caller has taken the lead from another */
	struct witness *witness; /* NULL unless another caller has taken the lead from this one */
	/* The resident agent that leads the drain, or is its predecessor; 0 if none is. */
	uint64_t resident;
	uint64_t resident_heard_ns;
	bool is_hosted; /* this caller is the founder, and the resident agent leads for it */
	struct event *timer;
	uint64_t heard_ns;
	size_t callers_told;
	enum paused paused;
	bool has_warned_of_tls;
};

static void on_message(void *context, struct json_object *message);

static void session_disconnect(struct session *session)
{
	wire_free(&session->predecessor);
	wire_free(&session->wire);
	leader_free(&session->leader);
	session->resident = 0;
	session->is_hosted = false;
}

static void session_end(struct session *session, const struct ending *ending)
{
	event_del(session->timer);
	session_disconnect(session);
	witness_free(&session->witness);
	session->setup.ended(session->setup.context, ending);
}

static void session_fail(struct session *session, const char *cause)
{
	session_end(session, &(struct ending){ .outcome = OUTCOME_ERROR, .text = cause });
}

/* A leader of version 0.2.0 or earlier has applied no profile and read no TLS, and says neither. */
static void report_complete(struct json_object *report)
{
	if (!json_get(report, "profile"))
		json_set_text(report, "profile", NULL);
	if (json_get(report, "tls_mode"))
		return;
	json_set_text(report, "tls_mode", tls_mode_names[TLS_OFF]);
	json_set_text(report, "tls_library", NULL);
	json_set_text(report, "tls_unread", TOO_OLD_FOR_TLS);
}

static void session_conclude(struct session *session, struct json_object *message)
{
	struct json_object *report = json_get(message, "report");
	const char *signal = json_text(report, "signal");
	struct ending ending = { outcome_find(json_text(report, "outcome")),
				 signal ? signal_parse(signal) : 0,
				 json_text(message, "text") ?: "", report };

	if (json_object_is_type(report, json_type_object))
		report_complete(report);
	session_end(session, &ending);
}

static void session_attach(struct session *session, int fd)
{
	session->wire = wire_new(session->setup.loop, fd, on_message, session);
	session->callers_told = 0;
	session_spare_callers(session);
	session_ask(session);
}

/* Starts a new election: whoever gets the lock leads, and the others join it. */
static void session_reconnect(struct session *session)
{
	session_disconnect(session);
	timer_set(session->timer, 0);
}

static void predecessor_dismiss(struct session *session)
{
	wire_free(&session->predecessor);
	leader_await_witness(session->leader, NULL);
	session->resident = 0;
}

/* A resident agent says when the earlier work is over. Any other predecessor only hangs up. */
static void on_predecessor_message(void *context, struct json_object *message)
{
	struct session *session = context;

	session->resident_heard_ns = clock_now_ns();
	if (!message && session->resident)
		residents_give_up(session->setup.residents, session->resident, "has gone");
	if (!message || (session->resident && !json_flag(message, "in_flight")))
		predecessor_dismiss(session);
}

static void predecessor_check(struct session *session)
{
	/* Our own drain has started and has the lock, so the old leader can step down. */
	wire_shut_down(session->predecessor);
	session->resident_heard_ns = session->resident_heard_ns ?: clock_now_ns();
	if (!session->resident ||
	    clock_now_ns() < session->resident_heard_ns + RESIDENT_SILENCE_NS ||
	    wire_has_input(session->predecessor))
		return;
	residents_give_up(session->setup.residents, session->resident, "does not answer");
	predecessor_dismiss(session);
}

static int session_load_observer(struct session *session)
{
	struct residents *residents = session->setup.residents;
	int err = residents ? residents_load_observer(residents) : 0;

	if (residents)
		session->setup.observer = residents->observer;
	return err;
}

static void session_take_lead(struct session *session, struct json_object *message)
{
	const struct session_setup *setup = &session->setup;
	int fd = session_load_observer(session) ?:
			 leader_succeed(&session->leader, setup->loop, setup->observer,
					setup->group);

	if (fd < 0) {
		session_fail(session, failure_text());
		return;
	}
	log_debug("%s: taking the lead, as its leader has other privileges or namespaces",
		  setup->group->name);
	session->resident = 0;
	leader_await_witness(session->leader,
			     json_flag(message, "in_flight") ? PREDECESSOR_SEES_WORK : NULL);
	session->predecessor =
		wire_new(setup->loop, wire_detach(&session->wire), on_predecessor_message, session);
	session_attach(session, fd);
}

static void session_yield_lead(struct session *session)
{
	witness_free(&session->witness);
	if (session->leader)
		session->witness = leader_take_witness(session->leader);
	session_reconnect(session);
}

static void session_say(const struct session *session, const char *line)
{
	if (!session->setup.is_silent)
		log_note("%s", line);
	if (session->setup.noted)
		session->setup.noted(session->setup.context, line);
}

/* The terms in force decide what is done to the service's memory. `in_force` may be NULL. */
static void session_check_tls(struct session *session, const char *in_force)
{
	const struct options *own = &session->request.options;
	const char *asked = tls_mode_names[own->tls];
	struct string cause = string_format(
		"the drain runs on another caller's terms, with --tls %s", in_force ?: "");

	if (!own->given[OPTION_TLS] || session->has_warned_of_tls ||
	    !strcmp(asked, in_force ?: tls_mode_names[TLS_OFF]))
		return;
	session->has_warned_of_tls = true;
	if (!in_force)
		cause = string_format(TOO_OLD_FOR_TLS);
	session_say(session,
		    string_format("warning: --tls %s does not apply: %s", asked, cause.text).text);
}

static void session_note(struct session *session, struct json_object *message)
{
	if (session->predecessor)
		predecessor_check(session);
	session->paused = (enum paused)json_number(message, "paused");
	session_check_tls(session, json_text(message, "tls"));
	session_say(session, json_text(message, "note"));
}

static void on_message(void *context, struct json_object *message)
{
	struct session *session = context;

	session->heard_ns = clock_now_ns();
	session->request.was_signalled |= json_flag(message, "signalled");
	session->request.cut_work |= json_flag(message, "cut_work");
	if (!message && session->is_hosted)
		residents_give_up(session->setup.residents, session->resident, "has gone");
	if (!message)
		session_reconnect(session);
	else if (json_text(message, "error"))
		session_fail(session, json_text(message, "error"));
	else if (json_get(message, "report"))
		session_conclude(session, message);
	else if (json_text(message, "note"))
		session_note(session, message);
	else if (json_flag(message, "lead") && !session->leader && !session->request.is_withdrawn)
		session_take_lead(session, message);
	else if (json_flag(message, "replaced") && (session->leader || session->is_hosted))
		session_yield_lead(session);
}

static int session_join(struct session *session)
{
	const struct session_setup *setup = &session->setup;
	int fd = wire_connect(setup->group->id);

	if (fd < 0)
		return -EAGAIN;
	if (setup->residents)
		session->resident = residents_find(setup->residents, socket_peer(fd).pid);
	session_attach(session, fd);
	return 0;
}

static int session_lead(struct session *session, struct answer *answer)
{
	const struct session_setup *setup = &session->setup;
	int fd = session_load_observer(session) ?:
			 leader_start(&session->leader, setup->loop, setup->observer, setup->group);

	if (fd < 0)
		return fd == -EAGAIN ? session_join(session) : fd;
	if (answer->offer == OFFER_WITNESS) {
		session->resident = answer->resident;
		session->resident_heard_ns = 0;
		session->predecessor = wire_new(setup->loop, fd_take(&answer->fd),
						on_predecessor_message, session);
		leader_await_witness(session->leader, RESIDENT_SEES_WORK);
	}
	session_attach(session, fd);
	return 0;
}

static int session_connect(struct session *session)
{
	const struct session_setup *setup = &session->setup;
	AUTO(answer_free) struct answer answer = { .fd = -1 };
	int err = statedir_prepare();

	if (err)
		return err;
	if (setup->residents)
		answer = residents_ask(setup->residents, &session->request, setup->group);
	if (answer.offer == OFFER_JOIN)
		return session_join(session);
	if (answer.offer != OFFER_LEAD)
		return session_lead(session, &answer);
	session->resident = answer.resident;
	session->is_hosted = true;
	session_attach(session, fd_take(&answer.fd));
	return 0;
}

static uint64_t resident_give_up_ns(const struct session *session)
{
	return session->resident && !session->leader ? session->heard_ns + RESIDENT_SILENCE_NS :
						       FOREVER;
}

/* If the agent wakes up again, it finds that its caller has hung up, and drops the drain. */
static void session_leave_resident(struct session *session)
{
	residents_give_up(session->setup.residents, session->resident, "does not answer");
	lock_break(session->setup.group->id, wire_peer(session->wire));
	session_disconnect(session);
}

/* A `wait` times out as it would have alone. Any other verb has failed to do its job. */
static void session_give_up(struct session *session, uint64_t now_ns)
{
	const struct session_setup *setup = &session->setup;
	struct drain_report report = { .cgroup = setup->group->name,
				       .options = setup->options,
				       .phase = PHASE_ENDED,
				       .elapsed_ns = now_ns - session->request.asked_ns,
				       .seen.incomplete = NO_ANSWER,
				       .timed_out = true,
				       .continues = true,
				       .outcome = OUTCOME_ABORTED };
	AUTO_JSON struct json_object *json = json_ending(&report);
	AUTO_FREE char *text = plain_ending(&report);

	if (joiner_is_overdue(&session->request, now_ns))
		session_end(
			session,
			&(struct ending){ .outcome = report.outcome, .text = text, .json = json });
	else
		session_fail(session, NO_ANSWER);
}

static void on_timer(int fd, short what, void *context)
{
	struct session *session = context;
	uint64_t began_ns = clock_now_ns(), now_ns, give_up_ns;
	int err = 0;

	(void)fd;
	(void)what;
	if (session->wire && wire_has_input(session->wire))
		session->heard_ns = began_ns;
	if (began_ns >= resident_give_up_ns(session)) {
		session_leave_resident(session);
		session->heard_ns = began_ns;
	}
	if (!session->wire)
		err = session_connect(session);
	now_ns = clock_now_ns();
	/* The time that we took to ask an agent, or to load our programs, was no leader's silence.
	 */
	session->heard_ns += now_ns - began_ns;
	give_up_ns = session->resident ? resident_give_up_ns(session) :
					 joiner_give_up_ns(&session->request, session->heard_ns);

	if (err && err != -EAGAIN)
		session_fail(session, failure_text());
	else if (!session->leader && !session->resident && now_ns >= give_up_ns)
		session_give_up(session, now_ns);
	else if (!session->leader)
		timer_set(session->timer, err ? now_ns + RETRY_NS : give_up_ns);
}

struct session *session_start(const struct session_setup *setup)
{
	struct session *session = NEW(struct session);

	session->setup = *setup;
	session->request = (struct drain_request){
		.options = *setup->options,
		.asked_ns = setup->asked_ns,
		.sole_victim = systemd_victim_from_environment(setup->group),
		.was_signalled = setup->was_signalled,
		.has_env = true,
		.env = exec_env_own(setup->group),
	};
	session->heard_ns = clock_now_ns();
	session->timer = must(evtimer_new(setup->loop, on_timer, session));
	timer_set(session->timer, 0);
	return session;
}

void session_free(struct session **session)
{
	if (!*session)
		return;
	event_free((*session)->timer);
	session_disconnect(*session);
	witness_free(&(*session)->witness);
	free(*session);
	*session = NULL;
}

void session_ask(struct session *session)
{
	AUTO_JSON struct json_object *message = NULL;

	session->request.options = *session->setup.options;
	session->paused = PAUSED_NOT;
	message = request_encode(&session->request, clock_now_ns());
	if (session->wire)
		wire_send(session->wire, message);
}

void session_set_asked(struct session *session, uint64_t asked_ns)
{
	session->request.asked_ns = asked_ns;
}

void session_spare_callers(struct session *session)
{
	const struct ids *callers = session->setup.callers;

	while (callers && session->wire && session->callers_told < callers->count) {
		unsigned long long pid = callers->items[session->callers_told++];
		AUTO_JSON struct json_object *message = json_new();

		json_set_number(message, "spare", pid);
		if (cgroup_has_process(session->setup.group, (pid_t)pid))
			wire_send(session->wire, message);
	}
}

void session_withdraw(struct session *session)
{
	session->request.is_withdrawn = true;
	timer_set(session->timer, 0);
	session_ask(session);
}

bool session_has_signalled(const struct session *session)
{
	return session->request.was_signalled;
}

enum paused session_paused(const struct session *session)
{
	return session->paused;
}
