// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sys/uprobe.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <link.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/auto.h"
#include "base/text.h"
#include "sys/pseudofile.h"

#define PMU_PATH "/sys/bus/event_source/devices/uprobe/"

/* Like ATTACH_UPROBE_MULTI, these are newer than our headers. */
#define MULTI_AT_RETURN 1

struct multi_attr {
	__u32 program_fd;
	__u32 target_fd;
	__u32 attach_type;
	__u32 link_flags;
	__u64 path;
	__u64 offsets;
	__u64 counter_offsets;
	__u64 cookies;
	__u32 count;
	__u32 flags;
	__u32 pid;
	__u32 unused;
};

static struct string fd_path(int fd)
{
	return string_format("/proc/self/fd/%d", fd);
}

int uprobe_load(const struct bpf_insn *code, size_t length, bool is_multi)
{
	LIBBPF_OPTS(bpf_prog_load_opts, how,
		    .expected_attach_type = is_multi ? ATTACH_UPROBE_MULTI : 0);

	return bpf_prog_load(BPF_PROG_TYPE_KPROBE, "trial", "Dual BSD/GPL", code, length, &how);
}

int uprobe_load_nothing(bool is_multi)
{
	static const struct bpf_insn code[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0 },
		{ .code = BPF_JMP | BPF_EXIT },
	};

	return uprobe_load(code, ARRAY_SIZE(code), is_multi);
}

static int multi_link_create(const struct uprobes *probes, const char *path)
{
	struct multi_attr attr = {
		.program_fd = probes->program_fd,
		.attach_type = ATTACH_UPROBE_MULTI,
		.path = (uintptr_t)path,
		.offsets = (uintptr_t)probes->offsets,
		.cookies = (uintptr_t)probes->cookies,
		.count = probes->count,
		.flags = probes->at_return ? MULTI_AT_RETURN : 0,
		.pid = probes->pid,
	};
	int link = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &attr, sizeof(attr));

	return link < 0 ? -errno : link;
}

/*
 * A kernel that has these links refuses a directory with EBADF. At first their filter matched only
 * one thread, and the change that mended it (Linux 6.10) also refuses a negative pid before that.
 */
bool uprobe_multi_works(void)
{
	AUTO_CLOSE int program = uprobe_load_nothing(true);
	struct uprobes trial = { .program_fd = program, .count = 1, .offsets = &(uint64_t){ 0 } };

	if (program < 0 || multi_link_create(&trial, "/") != -EBADF)
		return false;
	trial.pid = -1;
	return multi_link_create(&trial, "/") == -EINVAL;
}

/* To the kernel a pid of 0 means every process on the machine. */
int uprobe_attach_multi(const struct uprobes *probes)
{
	return probes->pid > 0 ? multi_link_create(probes, fd_path(probes->file_fd).text) : -ESRCH;
}

/* Reads the number that follows `prefix` in one of the uprobe PMU's files. */
static int pmu_read(const char *path, const char *prefix)
{
	char text[32];

	if (pseudofile_read(AT_FDCWD, path, text, sizeof(text)) || !text_starts_with(text, prefix))
		return -EOPNOTSUPP;
	return (int)strtol(text + strlen(prefix), NULL, 10);
}

/* The event is not inherited: the kernel would look its path up again in each fork(), and fail. */
int uprobe_attach_event(const struct uprobes *probes, unsigned int index)
{
	LIBBPF_OPTS(bpf_link_create_opts, how,
		    .perf_event.bpf_cookie = probes->cookies ? probes->cookies[index] : 0);
	int type = pmu_read(PMU_PATH "type", "");
	int return_bit = pmu_read(PMU_PATH "format/retprobe", "config:");
	struct string path = fd_path(probes->file_fd);
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = type,
		.uprobe_path = (uintptr_t)path.text,
		.probe_offset = probes->offsets[index],
	};
	AUTO_CLOSE int event = -1;

	if (probes->pid <= 0)
		return -ESRCH;
	if (type < 0 || return_bit < 0)
		return -EOPNOTSUPP;
	attr.config = (__u64)probes->at_return << return_bit;
	event = (int)syscall(SYS_perf_event_open, &attr, probes->pid, -1, -1, PERF_FLAG_FD_CLOEXEC);
	/* The link keeps the event open. */
	return event < 0 ? -errno :
			   bpf_link_create(probes->program_fd, event, BPF_PERF_EVENT, &how);
}

/* Turns an address in our own program into its offset in the file. */
static int offset_find(struct dl_phdr_info *program, size_t size, void *context)
{
	uint64_t *place = context;

	(void)size;
	for (int i = 0; i < program->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &program->dlpi_phdr[i];
		uint64_t within = *place - program->dlpi_addr - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && within < segment->p_filesz) {
			*place = segment->p_offset + within;
			return 1;
		}
	}
	return 0;
}

int uprobe_attach_own(int program_fd, void (*function)(void), pid_t pid, bool at_return,
		      bool is_multi)
{
	AUTO_CLOSE int file = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	uint64_t place = (uintptr_t)function;
	struct uprobes probe = { program_fd, file, pid, at_return, 1, &place, NULL };

	if (file < 0 || !dl_iterate_phdr(offset_find, &place))
		return -ENOENT;
	return is_multi ? uprobe_attach_multi(&probe) : uprobe_attach_event(&probe, 0);
}
