/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Talks to systemd through systemctl, without blocking. A stop has to go through systemd, because
 * it may restart a unit that it did not stop itself.
 */
#pragma once

#include "base/text.h"
#include "sys/cgroup.h"
#include "sys/subprocess.h"

/* It exists only where systemd is the init. */
#define SYSTEMD_DIRECTORY "/run/systemd/system"

/* What `systemctl show` says of a unit. It is all zero if systemd does not know the unit. */
struct unit {
	bool is_loaded;
	struct string cgroup; /* empty while the unit is not running */
	/* 0 if a stop ends every process. Otherwise the unit's main pid, or -1 if it has none. */
	pid_t sole_victim;
	int kill_signal; /* 0 if systemd sends none */
	pid_t mixed_main; /* with KillMode=mixed, the others get only SIGKILL, after this one's exit
			   */
};

/* One run of systemctl. Set the first three fields, and zero the rest. */
struct systemctl {
	struct event_base *loop;
	void (*done)(void *context); /* called from the loop, once the results are set */
	void *context;

	struct subprocess *child; /* NULL unless systemctl is running */
	struct string command; /* the command line, for messages */

	int err; /* -ETIMEDOUT if systemctl did not finish in time */
	struct string failure;
	struct unit unit;
};

void systemctl_show(struct systemctl *systemctl, const char *unit_name);

/* Finishes as soon as systemd has queued the stop. */
void systemctl_queue_stop(struct systemctl *systemctl, const struct cgroup *group);

/* Finishes once the unit is inactive. */
void systemctl_stop(struct systemctl *systemctl, const struct cgroup *group, uint64_t timeout_ns);

/* Returns the timeout for systemctl_stop(), after a drain with this deadline. */
uint64_t systemctl_stop_timeout_ns(uint64_t deadline_ns);

/* Kills systemctl if it is running. `done` is not called. */
void systemctl_cancel(struct systemctl *systemctl);

static inline bool systemctl_is_running(const struct systemctl *systemctl)
{
	return systemctl->child;
}

/* Searches PATH, and then the system's directories. */
struct string systemctl_path(void);

/* Whether this machine was booted with systemd. */
bool systemd_is_running(void);

/* Whether systemd has that unit, running or not. This blocks, so do not call it from the loop. */
bool systemd_knows(const char *unit_name);

/* Whether `group` could be a systemd unit, so that there is a point in asking. */
bool systemd_may_manage(const struct cgroup *group);

/* Whether `unit` is the one that `group` belongs to, or belonged to before it emptied. */
bool unit_owns(const struct unit *unit, const struct cgroup *group);

/* Like `unit.sole_victim`, from the variables that systemd gives to a unit's ExecStop=. */
pid_t systemd_victim_from_environment(const struct cgroup *group);
