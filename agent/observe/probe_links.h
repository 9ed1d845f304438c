/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Puts the probes into one file of one process. A failure leaves none of them attached. */
#pragma once

#include "observe/probes.h"

int probe_links_read(struct probes *probes, struct probe_kit *kit, const struct tls_file *file);
int probe_links_page_in(struct probes *probes, struct probe_kit *kit, const struct tls_file *file);
int probe_links_edit(struct probes *probes, struct probe_kit *kit, const struct tls_file *file);

/* Drops all of the process's links but the first `kept`. */
void probe_links_drop(struct probes *probes, struct probe_kit *kit, size_t kept);
