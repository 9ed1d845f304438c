/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include <bpf/btf.h>

/*
 * libbpf scans all of the kernel's 100,000 types once for each struct that it relocates against,
 * which would be most of the time from launch to a closed gate. This copies the kernel's versions
 * of the structs in `wanted` to a small file, for `btf_custom_path`. Returns its descriptor.
 */
int core_types_extract(const struct btf *wanted);
