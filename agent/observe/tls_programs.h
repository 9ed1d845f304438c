/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The programs that read plaintext. Any one thread may call these; they set no failure text. */
#pragma once

#include <stdbool.h>

#include "abi/tls.h"

struct tracker_bpf;
struct tls_programs;

/* Loads the probe, the tracepoints and the core parsers. `is_multi` is for uprobe_multi links. */
int tls_programs_load(struct tls_programs **loaded, const struct tracker_bpf *tracker,
		      bool is_multi);
int tls_programs_load_extras(struct tls_programs *programs, const _Atomic bool *is_cancelled);
/* Loads the program for the points that edit. If that fails, the others work as before. */
int tls_programs_load_editor(struct tls_programs *programs);
void tls_programs_free(struct tls_programs **freed);

/* These do nothing unless the program that edits is loaded, and needs a tracer. */
int tls_programs_start_tracer(struct tls_programs *programs);
void tls_programs_stop_tracer(struct tls_programs *programs);

/* The tracepoints run for the whole machine, so keep them on only while something is probed. */
int tls_programs_trace(struct tls_programs *programs, bool on);

/* Returns the program for a probe at `point`, or a negative number if that is not loaded. */
int tls_programs_fd(const struct tls_programs *programs, enum tls_point point);
/* The same for the program that pages in a write's buffer. It is loaded with the one that edits. */
int tls_programs_page_in_fd(const struct tls_programs *programs);
