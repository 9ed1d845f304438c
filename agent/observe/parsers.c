// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "observe/parsers.h"

#include <bpf/bpf.h>

#include "abi/consumer.h"
#include "base/auto.h"
#include "base/memory.h"
#include "observe/objects.h"

#include "plaintext.skels.h"
#include "proto.skels.h"
#include "tracker.skel.h"

static const struct parser_object {
	const void *(*elf_bytes[2])(size_t *size); /* indexed by is_plaintext */
	enum protocol_role role;
} parser_objects[PROTOCOLS] = {
#define ENTRY(id, name, label, role, ...)                                                         \
	[PROTOCOL_##id] = { { proto_##name##_bpf__elf_bytes, plaintext_##name##_bpf__elf_bytes }, \
			    role },
	FOR_EACH_PROTOCOL(ENTRY)
#undef ENTRY
};

struct parser_source packet_source(const struct tracker_bpf *tracker)
{
	return (struct parser_source){ .object = tracker->obj,
				       .programs = tracker->maps.parser_programs };
}

int parser_load(struct parser_source source, __u32 protocol)
{
	size_t size;
	const void *elf = parser_objects[protocol].elf_bytes[source.is_plaintext](&size);
	AUTO(object_close) struct bpf_object *object = bpf_object__open_mem(elf, size, NULL);
	int err = object ? object_share_maps(object, source.object) : -errno;
	struct bpf_program *program;
	int fd;

	if (err)
		return err;
	program = bpf_object__next_program(object, NULL);
	if (source.is_plaintext)
		bpf_program__set_expected_attach_type(program, source.attach_type);
	err = bpf_object__load(object);
	if (err)
		return err;
	fd = bpf_program__fd(program);
	return bpf_map_update_elem(bpf_map__fd(source.programs), &protocol, &fd, BPF_ANY);
}

void parsers_evict(void)
{
	for (__u32 protocol = 0; protocol < PROTOCOLS; protocol++) {
		const void *elf;
		size_t size;

		if (!protocol_has_parser(protocol))
			continue;
		elf = parser_objects[protocol].elf_bytes[false](&size);
		pages_evict(elf, size);
	}
}

int parsers_load(struct parser_source source, enum protocol_role role,
		 const _Atomic bool *is_cancelled)
{
	int err = 0;

	for (__u32 protocol = 0; protocol < PROTOCOLS && !(is_cancelled && *is_cancelled);
	     protocol++)
		if (protocol_has_parser(protocol) && parser_objects[protocol].role == role)
			err = parser_load(source, protocol) ?: err;
	return err;
}
