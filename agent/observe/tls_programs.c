// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "observe/tls_programs.h"

#include <bpf/bpf.h>

#include "abi/consumer.h"
#include "base/auto.h"
#include "base/memory.h"
#include "observe/objects.h"
#include "observe/parsers.h"
#include "observe/tracer.h"
#include "sys/rights.h"
#include "sys/uprobe.h"

#include "gate_tls.skel.h"
#include "tls.skel.h"
#include "tracker.skel.h"

struct tls_programs {
	struct tls_bpf *bpf;
	struct gate_tls_bpf *editor; /* NULL until somebody asks for --tls announce */
	struct bpf_program *edit; /* the one of its programs that the kernel has taken */
	struct tracer *tracer; /* NULL unless that program needs one, and a drain announces */
	struct parser_source source;
};

int tls_programs_load(struct tls_programs **loaded, const struct tracker_bpf *tracker,
		      bool is_multi)
{
	AUTO(tls_programs_free) struct tls_programs *programs = NEW(struct tls_programs);
	struct tls_bpf *bpf = programs->bpf = tls_bpf__open();
	int err;

	if (!bpf)
		return -errno;
	programs->source = (struct parser_source){
		.object = bpf->obj,
		.programs = bpf->maps.plaintext_parsers,
		.is_plaintext = true,
		.attach_type = is_multi ? ATTACH_UPROBE_MULTI : 0,
	};
	bpf_program__set_expected_attach_type(bpf->progs.probe, programs->source.attach_type);
	err = object_share_maps(bpf->obj, tracker->obj) ?: tls_bpf__load(bpf);
	err = err ?: parsers_load(programs->source, ROLE_CORE, NULL);
	if (err)
		return err;
	tracker->bss->has_tls_probes = true;
	*loaded = programs;
	programs = NULL;
	return 0;
}

int tls_programs_load_extras(struct tls_programs *programs, const _Atomic bool *is_cancelled)
{
	return parsers_load(programs->source, ROLE_EXTRA, is_cancelled);
}

static int editor_load(struct tls_programs *programs, bool has_tracer)
{
	struct gate_tls_bpf *editor = gate_tls_bpf__open();
	struct bpf_program *edit, *program;
	int err;

	if (!editor)
		return -errno;
	edit = has_tracer ? editor->progs.edit_traced : editor->progs.edit;
	bpf_object__for_each_program(program, editor->obj)
		bpf_program__set_autoload(program, has_tracer != (program == editor->progs.edit));
	bpf_program__set_autoload(editor->progs.page_in, true);
	bpf_program__set_expected_attach_type(edit, programs->source.attach_type);
	bpf_program__set_expected_attach_type(editor->progs.page_in, programs->source.attach_type);
	err = object_share_maps(editor->obj, programs->bpf->obj) ?: gate_tls_bpf__load(editor);
	if (err) {
		gate_tls_bpf__destroy(editor);
		return err;
	}
	programs->editor = editor;
	programs->edit = edit;
	return 0;
}

int tls_programs_load_editor(struct tls_programs *programs)
{
	int err = editor_load(programs, false);

	return err && !rights_edit_obstacle() ? editor_load(programs, true) : err;
}

int tls_programs_start_tracer(struct tls_programs *programs)
{
	const struct gate_tls_bpf *editor = programs->editor;

	if (programs->tracer || !editor || programs->edit != editor->progs.edit_traced)
		return 0;
	programs->tracer = tracer_start((struct tracer_objects){
		bpf_map__fd(editor->maps.tls_patches), bpf_map__fd(editor->maps.tls_writers),
		bpf_program__fd(editor->progs.tracer_begins),
		bpf_program__fd(editor->progs.tracer_reports) });
	return programs->tracer ? 0 : -EAGAIN;
}

void tls_programs_stop_tracer(struct tls_programs *programs)
{
	tracer_stop(&programs->tracer);
}

void tls_programs_free(struct tls_programs **freed)
{
	if (*freed) {
		tracer_stop(&(*freed)->tracer);
		gate_tls_bpf__destroy((*freed)->editor);
		tls_bpf__destroy((*freed)->bpf);
	}
	free(*freed);
	*freed = NULL;
}

/* The packet program may be adding entries, so the number of steps is limited. */
static void map_clear(const struct bpf_map *map)
{
	__u64 key[2];

	for (int left = TLS_SOCKETS_MAX; left && !bpf_map_get_next_key(bpf_map__fd(map), NULL, key);
	     left--)
		bpf_map_delete_elem(bpf_map__fd(map), key);
}

int tls_programs_trace(struct tls_programs *programs, bool on)
{
	struct tls_bpf *bpf = programs->bpf;
	int err = on ? tls_bpf__attach(bpf) : 0;

	if (on && !err)
		return 0;
	tls_bpf__detach(bpf);
	/* With no tracepoint, nothing would remove the entries of the sockets that close. */
	map_clear(bpf->maps.tls_sockets);
	map_clear(bpf->maps.tls_sessions);
	return err;
}

int tls_programs_fd(const struct tls_programs *programs, enum tls_point point)
{
	if (!tls_point_edits(point))
		return bpf_program__fd(programs->bpf->progs.probe);
	return programs->editor ? bpf_program__fd(programs->edit) : -ENOENT;
}

int tls_programs_page_in_fd(const struct tls_programs *programs)
{
	return programs->editor ? bpf_program__fd(programs->editor->progs.page_in) : -ENOENT;
}
