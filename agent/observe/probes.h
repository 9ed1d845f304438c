/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The TLS libraries of one process, and the probes that are in them. */
#pragma once

#include "observe/probe_kit.h"
#include "policy/tls_demand.h"
#include "sys/image.h"
#include "tls/survey.h"

struct probes {
	struct tls_process process;
	struct image image; /* as of the latest survey */
	uint64_t checked_ns; /* when the image was last read; 0 if it never was */
	bool is_surveyed;
	struct tls_files files;
	struct tls_files read; /* the files that have the probes that read */
	struct tls_files edited; /* those that have the probes that edit */
	struct VECTOR(struct stored_link) links;
	unsigned int generation; /* in the cookies of `links` */

	/* Each of these holds until the process runs another program or loads a library. */
	const char *obstacle; /* why it is not probed, or NULL */
	int error; /* the errno behind `obstacle`, or 0 */
	bool cannot_edit;
};

/* A file such as libcrypto is neither readable nor unreadable: it has no plaintext to read. */
bool probes_can_read(const struct probes *probes, const struct tls_file *file);
const char *probes_unreadable(const struct probes *probes, const struct tls_file *file);

/* Surveys the process again if it has changed. */
void probes_refresh(struct probes *probes, struct tls_survey *survey, struct probe_kit *kit);

/* Whether probes_attach() has anything to do for a process that is to be probed. */
bool probes_are_missing(const struct probes *probes, enum tls_mode mode);

/* Attaches what is missing. A failure is recorded in `probes`. */
void probes_attach(struct probes *probes, struct probe_kit *kit, enum tls_mode mode);
void probes_detach(struct probes *probes, struct probe_kit *kit);
void probes_free(struct probes *probes, struct probe_kit *kit);
