/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Lists and signals processes. What they are doing is for a sample to find out. */
#pragma once

#include "policy/process_list.h"
#include "sys/cgroup.h"

/* Replaces `processes` with those in and below `group`, sorted. `callers` are marked as spared. */
int procs_list(const struct cgroup *group, const struct ids *callers,
	       struct process_list *processes);

/* Fails if `group` has processes that our PID namespace, and so the iterators, cannot see. */
int procs_check_visible(const struct cgroup *group);

/* Whether the process catches the signal, or blocks it to read it from a signalfd. */
bool process_handles(pid_t pid, int signal);

/* Whether it has a handler, or cannot be read. A blocked signal does not count here. */
bool process_catches(pid_t pid, int signal);

/* The same for every signal, with bit 0 for signal 1. */
uint64_t process_handled_signals(pid_t pid);

/* Whether `fits` is true of the signals that one of its first threads blocks. */
bool process_has_thread_with_mask(pid_t pid, bool (*fits)(uint64_t blocked_signals));

/* Blocks for `rest_ns`. True if its main thread slept in an event loop throughout, or is
 * unreadable. */
bool process_rests_in_event_loop(pid_t pid, uint64_t rest_ns);

/* Each returns an empty string if it cannot be read. Free the result. */
char *process_executable(pid_t pid);
char *process_command_line(pid_t pid, size_t limit, size_t *length);

/* Never signals another process that has reused the pid. Returns -ESRCH if the process has gone. */
int process_signal(const struct process *process, int signal);
