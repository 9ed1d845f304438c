// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sys/uprobe_trial.h"

#include <bpf/bpf.h>
#include <string.h>

#include "base/auto.h"
#include "base/log.h"
#include "sys/rights.h"
#include "sys/uprobe.h"

static volatile uint64_t calls;

static void probed_function(void)
{
	calls++;
}

/* The compiler cannot inline a call through this. */
static void (*volatile const probed_call)(void) = probed_function;

/* The program is bpf_probe_read_user(the map's value, 8, &calls). */
static int copier_load(int map_fd, bool is_multi)
{
	const uint64_t from = (uintptr_t)&calls;
	const struct bpf_insn code[] = {
		{ BPF_LD | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_VALUE, .imm = map_fd },
		{},
		{ BPF_ALU64 | BPF_MOV, BPF_REG_2, .imm = sizeof(calls) },
		{ BPF_LD | BPF_DW, BPF_REG_3, .imm = (int32_t)from },
		{ .imm = (int32_t)(from >> 32) },
		{ BPF_JMP | BPF_CALL, .imm = BPF_FUNC_probe_read_user },
		{ BPF_ALU64 | BPF_MOV, BPF_REG_0, .imm = 0 },
		{ .code = BPF_JMP | BPF_EXIT },
	};

	return uprobe_load(code, ARRAY_SIZE(code), is_multi);
}

int uprobe_try(struct link_store *store, bool is_multi)
{
	AUTO_CLOSE int map_fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, "trial", sizeof(uint32_t),
					       sizeof(calls), 1, NULL);
	AUTO_CLOSE int program_fd = map_fd < 0 ? map_fd : copier_load(map_fd, is_multi);
	struct stored_link stored;
	uint64_t copied = 0;
	int link;

	if (program_fd < 0)
		return rights_explain_load(program_fd, "load a probe");
	link = uprobe_attach_own(program_fd, probed_function, getpid(), false, is_multi);
	if (link < 0)
		return fail(link, "cannot attach a uprobe: %s", strerror(-link));
	stored = link_store_keep(store, link);
	calls = 1;
	probed_call();
	link_store_drop(store, &stored);
	bpf_map_lookup_elem(map_fd, &(uint32_t){ 0 }, &copied);
	return copied ? 0 :
			fail(-ENODATA,
			     "a test uprobe attached, but missed the call that it was set on");
}
