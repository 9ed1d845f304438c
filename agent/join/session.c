// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "join/session.h"

#include <string.h>

#include "base/timer.h"
#include "join/exit_watch.h"
#include "join/lock.h"
#include "join/merge.h"
#include "join/wire.h"
#include "join/witness_link.h"
#include "options/settings.h"
#include "sys/statedir.h"
#include "sys/systemd.h"

/* A leader has the lock but no socket for a moment when it starts, and again when it ends. */
#define RETRY_NS (5 * MS_NS)

struct session {
	struct session_setup setup;
	struct drain_request request;
	struct leader *leader; /* NULL unless this caller is the founder */
	struct wire *wire;
	struct witness_link *witness_link; /* NULL unless our own leader has a witness */
	struct witness *witness; /* NULL unless another caller has taken the lead from this one */
	uint64_t resident; /* the resident agent that leads the drain, or 0 */
	struct exit_watch exit_watch; /* only once a resident agent has sent the signal */
	bool is_hosted; /* this caller is the founder, and the resident agent leads for it */
	struct event *timer;
	uint64_t heard_ns;
	size_t callers_told;
	enum paused paused;
	uint64_t paused_ns; /* when `paused` last changed */
	bool has_warned_of_tls;
};

static void on_message(void *context, struct json_object *message);

static void session_disconnect(struct session *session)
{
	witness_link_free(&session->witness_link);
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

/* For a failure of our own, or of a leader that cannot say what it has done. */
static void session_fail_alone(struct session *session, const char *cause)
{
	failure_set("%s%s %s", cause, text_ends_with(cause, ".") ? "" : ".",
		    session->request.was_signalled ?
			    "The service has had its stop signal: see `ebbtide status`." :
			    "This command has sent no signal.");
	session_fail(session, failure_text());
}

static void session_conclude(struct session *session, struct json_object *message)
{
	struct ending ending = ending_decode(message);

	session_end(session, &ending);
}

/* Ends the session with a report of its own, where no leader has sent one. */
static void session_report(struct session *session, struct drain_report *report)
{
	AUTO_JSON struct json_object *message = NULL;

	report->cgroup = session->setup.group->name;
	report->options = session->setup.options;
	report->phase = PHASE_ENDED;
	report->elapsed_ns = clock_now_ns() - session->request.asked_ns;
	message = ending_encode(report);
	session_conclude(session, message);
}

static void session_attach(struct session *session, int fd)
{
	session->wire = wire_new(session->setup.loop, fd, on_message, session);
	session->callers_told = 0;
	/* The time that a drained service has waited for its plan is not taken from its timeout. */
	if (session->paused == PAUSED_DRAINED && session->request.options.pause == PAUSE_ALWAYS)
		session->request.asked_ns += clock_now_ns() - session->paused_ns;
	session_spare_callers(session);
	session_ask(session);
}

/* Starts a new election: whoever gets the lock leads, and the others join it. */
static void session_reconnect(struct session *session)
{
	session_disconnect(session);
	timer_set(session->timer, 0);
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
		session_fail_alone(session, failure_text());
		return;
	}
	log_debug("%s: taking the lead, as its leader has other privileges or namespaces",
		  setup->group->name);
	session->resident = 0;
	session->witness_link = witness_link_to_predecessor(setup->loop, session->leader,
							    wire_detach(&session->wire),
							    json_flag(message, "in_flight"));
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
	enum paused paused = (enum paused)json_number(message, "paused");

	if (session->witness_link)
		witness_link_check(session->witness_link);
	if (paused != session->paused)
		session->paused_ns = session->heard_ns;
	session->paused = paused;
	session_check_tls(session, json_text(message, "tls"));
	session_say(session, json_text(message, "note"));
}

/* The fault may be the agent's own, as when it is out of descriptors. If not, we meet it again. */
static void session_leave_host(struct session *session, const char *error)
{
	residents_give_up(session->setup.residents, session->resident,
			  error ? string_format("has failed: %s", error).text : "has gone");
	session_reconnect(session);
}

static void on_message(void *context, struct json_object *message)
{
	struct session *session = context;
	const char *error = json_text(message, "error");

	session->heard_ns = clock_now_ns();
	session->request.was_signalled |= json_flag(message, "signalled");
	session->request.cut_work |= json_flag(message, "cut_work");
	if (session->resident && session->request.was_signalled)
		exit_watch_begin(&session->exit_watch, session->setup.loop, session->setup.group);

	if (session->is_hosted && (!message || error))
		session_leave_host(session, error);
	else if (!message)
		session_reconnect(session);
	else if (error)
		session_fail(session, error);
	else if (json_text(message, "debug"))
		log_debug("%s", json_text(message, "debug"));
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
	log_debug("%s: joining the drain that pid %d runs; what follows comes from there, if its "
		  "version can explain",
		  setup->group->name, socket_peer(fd).pid);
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
	log_debug("%s: the drain runs in this process", setup->group->name);
	if (answer->offer == OFFER_WITNESS)
		session->witness_link =
			witness_link_to_resident(setup->loop, session->leader, fd_take(&answer->fd),
						 setup->residents, answer->resident);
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
	struct drain_report report = { .seen.incomplete = NO_ANSWER,
				       .timed_out = true,
				       .continues = true,
				       .outcome = OUTCOME_ABORTED };

	if (joiner_is_overdue(&session->request, now_ns))
		session_report(session, &report);
	else
		session_fail_alone(session, NO_ANSWER);
}

static bool service_was_restarted(const struct session *session)
{
	return session->exit_watch.has_seen_exit &&
	       cgroup_fd_is_populated(session->setup.group->dir_fd);
}

/* A drain that took over would gate the successor, send it no signal, and then kill it. */
static void session_spare_successor(struct session *session)
{
	bool cut_work = session->request.cut_work;
	struct drain_report report = { .exited = true,
				       .account.is_partial = true,
				       .outcome = cut_work ? OUTCOME_FORCED : OUTCOME_DRAINED };

	session_report(session, &report);
}

/* Sets the timer for the next attempt to connect, or for when the leader has been silent too long.
 */
static void session_await_leader(struct session *session)
{
	uint64_t give_up_ns = joiner_give_up_ns(&session->request, session->heard_ns);
	uint64_t now_ns = clock_now_ns();

	if (session->resident)
		timer_set(session->timer, session->heard_ns + RESIDENT_SILENCE_NS);
	else if (now_ns >= give_up_ns)
		session_give_up(session, now_ns);
	else
		timer_set(session->timer, session->wire ? give_up_ns : now_ns + RETRY_NS);
}

static void on_timer(int fd, short what, void *context)
{
	struct session *session = context;
	uint64_t began_ns = clock_now_ns();
	int err;

	(void)fd;
	(void)what;
	if (session->wire && wire_has_input(session->wire))
		session->heard_ns = began_ns;
	if (session->resident && began_ns >= session->heard_ns + RESIDENT_SILENCE_NS) {
		session_leave_resident(session);
		session->heard_ns = began_ns;
	}
	if (!session->wire && service_was_restarted(session)) {
		session_spare_successor(session);
		return;
	}
	err = session->wire ? 0 : session_connect(session);
	/* The time taken to ask an agent, or to load our programs, was no leader's silence. */
	session->heard_ns += clock_now_ns() - began_ns;
	if (err && err != -EAGAIN)
		session_fail_alone(session, failure_text());
	else if (!session->leader)
		session_await_leader(session);
}

/* The settings of a plan's service, or of a hook, are not those of the command line. */
static void settings_explain(const struct session_setup *setup)
{
	AUTO_FREE char *settings = options_settings(setup->options);

	log_debug("%s: settings: %s", setup->group->name, settings);
}

struct session *session_start(const struct session_setup *setup)
{
	struct session *session = NEW(struct session);

	if (log_shows_debug() && !setup->options->verbose)
		settings_explain(setup);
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
	exit_watch_end(&(*session)->exit_watch);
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
