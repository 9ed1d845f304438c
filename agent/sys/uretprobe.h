/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * From Linux 6.11 on, a function with a return probe returns through a system call, which a seccomp
 * filter that does not know it may answer by killing the process. Later kernels exempt the call.
 */
#pragma once

#include "sys/link_store.h"
#include "sys/uprobe.h"

enum uretprobe_safety {
	URETPROBE_UNTRIED,
	URETPROBE_SAFE,
	URETPROBE_FILTERED, /* seccomp filters see the return */
	URETPROBE_UNKNOWN, /* the trial could not be made */
};

/* Tries a return probe on a child that has such a filter. Any thread may call this. */
enum uretprobe_safety uretprobe_try(struct link_store *store, bool is_multi);
