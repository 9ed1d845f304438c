/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Shared by the files of drain/. They are listed from the top down, and call only downwards. */
#pragma once

#include "base/explain.h"
#include "base/timer.h"
#include "base/topics.h"
#include "drain/drain.h"
#include "drain/escalation.h"
#include "drain/machine.h"
#include "drain/timing.h"
#include "gate/consumer.h"
#include "gate/gate.h"
#include "policy/last_fetches.h"
#include "profile/choice.h"
#include "profile/handler.h"
#include "profile/stop.h"
#include "sys/cgroup_events.h"
#include "sys/runtime.h"
#include "sys/systemd.h"

/* If the agent hangs, the seal lets everything through after this long. */
#define SEAL_LEASE_NS (5 * SECOND_NS)

/* A dying service closes its sockets up to this long before its cgroup is empty. */
#define TEARDOWN_NS (2 * SECOND_NS)

/* Only an uninterruptible sleep outlasts SIGKILL, and that may never end. */
#define KILL_PATIENCE_NS (30 * SECOND_NS)

struct sampling {
	uint64_t since_ns; /* the next step needs a sample that began at or after this */
	uint64_t traced_since_ns; /* no file write from before this was seen */
	uint64_t last_job_ns;
	const char *unseen_work; /* see drain_set_unseen_work() */
	struct snapshot before_loss; /* the latest sample, or the last before requests vanished */
};

struct accounting {
	uint32_t earlier_losses[LOSS_KINDS];
	uint64_t earlier_replies;
	size_t listeners;
	struct ids roots; /* the topmost processes of the first sample that are still there */
	struct works untracked; /* the latest jobs and sessions whose end no packet would show */
	uint64_t untracked_ns;
	uint64_t teardown_until_ns;
	bool has_sampled;
	bool has_listened;
};

struct notifying {
	uint64_t first_sample_ns; /* clients have had time to leave only since then */
	uint64_t goaway_due_ns;
	uint64_t goaway_gap_ns;
	uint64_t attaching_ns; /* when the probes for --tls announce were last seen incomplete */
	unsigned int freezes_failed; /* the number of failed freezes in a row */
	bool found_no_pause;
};

struct letting_go {
	uint64_t since_ns; /* when the drain took its first step */
	uint64_t due_ns; /* after the signal, when the next sample is due */
	bool cannot_close;
};

struct consuming {
	struct consumer_gate *gate; /* without --consumer, one that finds workers, or NULL */
	uint64_t only_fetching_since_ns;
	struct last_fetches last_fetches;
	bool has_seen_broker;
	bool has_noted_late_message;
	bool yields_to_requests; /* the gate is open while a request may be waiting for the worker
				  */
	bool has_given_up; /* the gate stays open, and the report says why */
	bool has_warned_of_unproven;
};

struct profiling {
	struct profile_choice choice;
	enum reliance reliance; /* as of the latest sample before the signal */
	uint64_t review_ns;
	uint64_t review_gap_ns;
	bool was_reviewed_quiet;
	bool knows_handler;
	enum term_handler handler; /* only for a program with no profile */
	uint64_t awaited_ns; /* the latest sample with work that cannot be left to the program */
	uint64_t sample_due_ns; /* for the second signal */
	uint64_t idle_since_ns; /* 0, or since when the program's processes have had idle titles */
};

struct explaining {
	struct topics topics;
	uint64_t quiet_since_ns; /* the judge's, as of the step before */
	bool tells_settings; /* they may not be those that each listener has asked for */
};

struct first_signal {
	int signal;
	enum signal_to to;
};

struct delegation {
	enum unit_status status;
	pid_t sole_victim; /* from `systemctl show`; see struct unit */
	struct systemctl systemctl;
};

/* What ties a `stop --container` to the container's runtime. */
struct container_link {
	bool is_in_use; /* if so, `status` takes the place of the delegation's */
	bool is_described;
	enum unit_status status; /* UNIT_MANAGED if the container has a restart policy */
	struct string id;
	struct container described;
	struct runtime_call query;
	struct runtime_call stop;
	uint64_t mains_due_ns; /* 0, or when to signal the main processes after all */
};

struct drain {
	struct drain_setup setup;
	enum drain_state state; /* only drain_set_state() changes it */
	struct drain_terms terms;
	struct drain_report report;
	struct target *target;
	struct gate *gate;
	struct judge judge;
	struct escalation escalation;
	struct sampling sampling;
	struct accounting accounting;
	struct notifying notifying;
	struct letting_go letting_go;
	struct consuming consuming;
	struct profiling profiling;
	struct explaining explaining;
	struct delegation delegation;
	struct container_link container;

	struct event *step;
	struct event *progress;
	struct event *emptied;

	uint64_t began_ns;
	/* When the latest signal was sent, or systemd was asked to send it. */
	uint64_t signalled_ns;
	uint64_t seal_ends_ns; /* after the signal, when the rest of the seal is lifted */
	uint64_t kill_ns;
	uint64_t emptied_ns; /* 0, or when the cgroup was first found empty after the signal */
	bool has_caller_inside;
	bool leak_told;
	bool warnings_told[WARNINGS];
};

/* step.c observes the service, asks machine.c what to do, and does it. */
void drain_step(struct drain *drain);
struct drain_inputs step_inputs_gather(const struct drain *drain);

/* terms.c puts a caller's terms into the kernel. */
int terms_apply(struct drain *drain, const struct drain_terms *terms);
/* Has samples judged as in a drain. By itself, that holds nothing back. */
int terms_set_drain_mode(struct drain *drain, const struct drain_terms *terms);
/* Returns true, with a warning, if --gate hold cannot keep all clients waiting. */
bool terms_warn_of_hold(struct drain *drain, const struct options *options);
bool stop_is_of_activated_unit(const struct drain *drain, const struct options *options);

/* ending.c detaches from the service, and completes the report. */
void drain_detach(struct drain *drain);
void drain_end(struct drain *drain, enum drain_end how, const char *reason);
/* Adds to failure_text() what state a drain that ends now leaves the service in. */
void failure_add_aftermath(const struct drain *drain);
/* Falls back on other terms if it can, and otherwise ends with failure_text(). */
void drain_fail(struct drain *drain);

/* stopping.c has the actions from the signal on. */
int stopping_delegate(struct drain *drain, const char *reason);
void stopping_note_delegated(struct drain *drain, const char *reason);
int stopping_signal(struct drain *drain, const char *reason);
/* With signal 0, this only notes who is awaited, for a signal that comes from somebody else. */
int stopping_first_wave(struct drain *drain, int signal, enum signal_to to);
int stopping_advance(struct drain *drain);
void stopping_kill(struct drain *drain, const char *reason);
/* Undoes the preparations for a signal that was not sent after all. */
void stopping_cancel(struct drain *drain);
void stopping_schedule_poll(struct drain *drain);
/* For a target that has exited. Whether its gate must stay, as docker-proxy is still listening. */
bool stopping_awaits_proxy(struct drain *drain);

/* second_signal.c follows up a signal that was not enough, if the profile says how. */
bool second_signal_applies(const struct drain *drain);
void second_signal_step(struct drain *drain);

/* profiling.c applies the profile. A choice comes into force with the terms that it was made for.
 */
int profiling_choose(struct drain *drain, const struct options *options,
		     struct profile_choice *choice);
void profiling_adopt(struct drain *drain, struct profile_choice *choice);
/* Whether the target has become another program, so that the terms should be applied again. */
bool profiling_is_stale(struct drain *drain);
/* Call this before each sample. */
void profiling_step(struct drain *drain);
/* Whether a program with no profile would get TERM from us, and the time to drain itself. */
bool profiling_lets_handler_work(struct drain *drain);
/* Returns the stop signal, and tells the escalation which processes it is meant for. */
struct first_signal profiling_address(struct drain *drain);

/* handover.c leaves work to a program that drains itself. Call the first after each sample. */
bool handover_is_due(struct drain *drain);
bool handover_needs_no_seal(struct drain *drain);

/* delegation.c runs systemctl, and wakes the drain when `delegation.status` has changed. */
void delegation_init(struct drain *drain);
void delegation_query(struct drain *drain);
void delegation_stop(struct drain *drain);
void delegation_cancel(struct drain *drain);
void delegation_forget_main_pid(struct drain *drain);
pid_t delegation_sole_victim(const struct drain *drain);

/* container.c runs docker or podman, and wakes the drain when `container.status` has changed. */
void container_note_terms(struct drain *drain);
void container_delegate(struct drain *drain);
void container_warn_of_restart(struct drain *drain, bool is_delegated);
/* Ends a stop that is under way. Releasing also ends the first query. */
void container_cancel(struct drain *drain);
void container_release(struct drain *drain);
/* These two answer for any target. A container has a say unless the options overrule it. */
int container_stop_signal(const struct drain *drain);
uint64_t container_kill_ns(const struct drain *drain, uint64_t now_ns);
/* Returns the container's first process, if the first signal is for it alone. */
const struct process *container_first_victim(const struct drain *drain, bool is_delegated);

/* sampling.c takes a sample, and puts it into the report. */
int sampling_take(struct drain *drain);
/* An incomplete sample counts as one that found work. */
bool sampling_found_work(const struct drain *drain);
bool sampling_can_wait(struct drain *drain);

/* barriers.c sets the gate, the consumer gate and the seal together. */
int barriers_set(struct drain *drain, const struct options *options, bool sealed);
void barriers_set_for_signal(struct drain *drain);

/* notify.c asks clients to leave. It is called when terms are applied, and after each sample. */
void notify_clients_begin(struct drain *drain, const struct options *options);
void notify_clients_step(struct drain *drain);
void notify_warn_of_unannounced(struct drain *drain);

/* letting_go.c closes sessions between transactions. After the signal it takes its own samples. */
void letting_go_step(struct drain *drain);
void letting_go_step_stopping(struct drain *drain);

/* consuming.c drives the consumer gate. `*prepared` stays NULL if no new gate is needed. */
int consuming_prepare(struct drain *drain, const struct rules *rules,
		      struct consumer_gate **prepared);
void consuming_commit(struct drain *drain, struct consumer_gate **prepared);
void consuming_release(struct consuming *consuming);
void consuming_step(struct drain *drain);
/* Ends the waiting fetches of a worker that has just been left to finish its jobs by itself. */
void consuming_hand_over(struct drain *drain);
/* Replaces consuming_step() after the signal, and takes its own sample. */
void consuming_step_stopping(struct drain *drain);

/* workers.c decides whether a consumer gate that finds workers may hold back their fetches. */
void workers_begin(struct drain *drain, const struct options *options);
void workers_step(struct drain *drain);
/* Returns NULL, or why no command can be taken for the fetch. There must be a consumer gate. */
const char *workers_fetch_doubt(const struct drain *drain);

/* probing.c has the target's TLS libraries probed, once the gate is set. */
void probing_begin(struct drain *drain, const struct options *options);
void probing_step(struct drain *drain);
/* Returns a sentence on whether --tls announce, which is not in force, could work here. */
struct string probing_advise(const struct drain *drain);

/* accounting.c keeps count of what was lost, and of what is in doubt. */
void accounting_begin(struct drain *drain);
void accounting_note_sample(struct drain *drain);
void accounting_note_exit(struct drain *drain);
/* Puts all that the sample may have in flight in doubt, as its end will not be seen. */
void accounting_doubt(struct drain *drain, const struct snapshot *seen);
void accounting_count_losses(struct drain *drain);
void accounting_free(struct accounting *accounting);

/* explaining.c is for --verbose. Call this after each sample has been judged. */
void explaining_step(struct drain *drain);

/* state.c changes the state, and tells the drain's owner what happens. */
void drain_set_state(struct drain *drain, enum drain_state next, const char *reason);
uint64_t drain_lease_end_ns(const struct drain *drain);
void drain_renew_gates(const struct drain *drain);
void drain_emit(struct drain *drain, enum drain_event event);
/* Keeps the first warning of each kind, for the report and for drain_emit_warnings(). */
void drain_warn(struct drain *drain, enum warning warning, const char *text);
void drain_forget_warning(struct drain *drain, enum warning warning);
void drain_emit_warnings(struct drain *drain);
