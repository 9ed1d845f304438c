/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Checks what ebbtide needs of this process and this kernel. Each failure says how to fix it. */
#pragma once

#include "options/options.h"

int rights_check_capabilities(enum verb verb);
int rights_check_process(pid_t pid, enum verb verb);
int rights_check_btf(void);

/* Returns a sentence on why our programs may not read kernel memory, or NULL if they may. */
const char *rights_read_obstacle(void);

/*
 * Each returns why we may not probe a TLS library, or write to its memory, or NULL if nothing is
 * known to be in the way. Neither attaches anything.
 */
const char *rights_probe_obstacle(void);
const char *rights_edit_obstacle(void);

/* These explain why the kernel would not load or attach `what`, and return `error`. */
int rights_explain_bpf(int result, const char *what);
int rights_explain_load(int error, const char *what);
int rights_explain_attach(int error, const char *cgroup);
/* Explains why a BPF map that holds `limit` things would not take another. */
int rights_explain_map(int error, const char *what, int limit, const char *things);

/* libbpf's whole log is for developers, who set EBBTIDE_DEBUG. -v has the end of each warning. */
void rights_quieten_libbpf(void);
