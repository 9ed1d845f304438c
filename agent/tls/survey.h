/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the TLS libraries that a process has mapped, in whatever mount namespace it runs. */
#pragma once

#include <sys/types.h>

#include "base/memory.h"
#include "tls/library.h"

struct tls_file {
	dev_t device;
	ino_t inode;
	int fd; /* open for reading if it has sites; /proc/self/fd/N is then a uprobe's path */
	char *path; /* as the process sees it; untrusted text */
	struct tls_library library;
};

/* Every file inspected so far, so that each is read once however many processes map it. */
struct tls_survey {
	struct VECTOR(struct tls_file *) files;
};

/* The survey owns what these point to. */
struct tls_files VECTOR(const struct tls_file *);

/*
 * Appends the files of `pid` that have a TLS library, a gRPC server or Go code. Returns 0 or a
 * negative errno, and sets no failure text, so any one thread at a time may use a survey. After an
 * error, such as -E2BIG for too many files, what was appended is still good.
 */
int tls_survey_process(struct tls_survey *survey, pid_t pid, struct tls_files *found);
void tls_survey_free(struct tls_survey *survey);
