/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tries what reading and editing inside TLS take of the kernel. It probes only this process. */
#pragma once

#include "observe/observer.h"

struct tls_trial;

/* Loads the programs that read, and sees a probe fire. Free the trial even if this fails. */
int tls_trial_read(struct tls_trial **made, struct observer *observer);

/* After that has passed, fails if a return probe could get a process killed. */
int tls_trial_return(struct tls_trial *trial);

/* Loads the program that edits, and never attaches it. */
int tls_trial_load_editor(struct tls_trial *trial);

void tls_trial_free(struct tls_trial **freed);
