/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The audit's BPF programs, which only `serve --audit` loads. */
#pragma once

#include "abi/audit.h"
#include "observe/target.h"

struct auditor;

typedef void audit_event_handler(void *context, const struct audit_event *event);

/* The observer must track, and outlive the auditor. */
int auditor_open(struct auditor **opened, struct observer *observer, audit_event_handler *handler,
		 void *context);
void auditor_close(struct auditor **closing);

/* Returns a descriptor that is readable when auditor_read() is due. */
int auditor_fd(const struct auditor *auditor);
/* Passes all waiting events to the handler. */
void auditor_read(struct auditor *auditor);

int auditor_add(struct auditor *auditor, uint64_t target_id, bool is_pod);
void auditor_remove(struct auditor *auditor, uint64_t target_id);

/* The state of a part that nothing has happened to is all zeroes. */
struct audited_part auditor_read_part(const struct auditor *auditor, uint64_t part_id);
void auditor_forget_part(struct auditor *auditor, uint64_t part_id);

/* Has events sent for the target's closed sockets that still have bytes to send. */
int auditor_sweep(struct auditor *auditor, const struct target *target);
