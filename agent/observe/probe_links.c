// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "observe/probe_links.h"

#include <string.h>

#include "base/duration.h"
#include "observe/tls_programs.h"

/* Probes of one program, which a uprobe_multi link attaches in one go. */
struct batch {
	int program_fd;
	bool at_return;
	unsigned int count;
	uint64_t offsets[TLS_SITES_MAX];
	enum tls_point points[TLS_SITES_MAX];
};

static bool point_writes(enum tls_point point)
{
	return point == TLS_POINT_WRITE || point == TLS_POINT_WRITE_EX ||
	       point == TLS_POINT_GO_WRITE;
}

static bool point_reads(enum tls_point point)
{
	return !point_writes(point) && !tls_point_edits(point);
}

static void batch_add(struct batch *batch, const struct probe_kit *kit,
		      const struct tls_library *library, bool (*is_wanted)(enum tls_point point))
{
	for (unsigned int i = 0; i < library->site_count; i++) {
		const struct tls_site *site = &library->sites[i];
		enum tls_point point = batch->at_return ? TLS_POINT_RETURN : site->point;

		if (!is_wanted(site->point))
			continue;
		batch->program_fd = tls_programs_fd(kit->programs, point);
		batch->offsets[batch->count] = site->offset;
		batch->points[batch->count++] = point;
	}
}

static int batch_attach(const struct batch *batch, struct probes *probes, struct probe_kit *kit,
			const struct tls_file *file)
{
	uint64_t cookies[TLS_SITES_MAX];
	struct uprobes uprobes = {
		.program_fd = batch->program_fd,
		.file_fd = file->fd,
		.pid = probes->process.tid,
		.at_return = batch->at_return,
		.count = batch->count,
		.offsets = batch->offsets,
		.cookies = cookies,
	};

	if (!probes->links.count)
		probes->generation = ++kit->generations;
	for (unsigned int i = 0; i < batch->count; i++)
		cookies[i] = tls_cookie_of(batch->points[i], probes->generation);
	for (unsigned int i = 0; i < batch->count; i += kit->is_multi ? batch->count : 1) {
		int link = kit->is_multi ? uprobe_attach_multi(&uprobes) :
					   uprobe_attach_event(&uprobes, i);

		if (link < 0)
			return link;
		vector_append(&probes->links, link_store_keep(&kit->store, link));
		kit->links++;
	}
	return 0;
}

void probe_links_drop(struct probes *probes, struct probe_kit *kit, size_t kept)
{
	while (probes->links.count > kept) {
		link_store_drop(&kit->store, &probes->links.items[--probes->links.count]);
		kit->links--;
	}
}

static int batches_attach(const struct batch *batches, size_t count, const char *purpose,
			  struct probes *probes, struct probe_kit *kit, const struct tls_file *file)
{
	uint64_t began_ns = clock_now_ns();
	size_t kept = probes->links.count;
	unsigned int attached = 0;

	for (size_t i = 0; i < count; i++) {
		int err = batch_attach(&batches[i], probes, kit, file);

		if (err) {
			probe_links_drop(probes, kit, kept);
			probe_kit_note(kit, "cannot probe process %d in %s: %s",
				       probes->process.pid, file->path, strerrordesc_np(-err));
			return err;
		}
		attached += batches[i].count;
	}
	probe_kit_note(kit, "attached %s that %s TLS to process %d in %s, in %s",
		       counted(attached, "probe").text, purpose, probes->process.pid, file->path,
		       duration_string(clock_now_ns() - began_ns).text);
	return 0;
}

/*
 * A call whose entry is seen must have its return seen, and a request that is seen must have its
 * reply seen. So the returns come first, and the reads last.
 */
int probe_links_read(struct probes *probes, struct probe_kit *kit, const struct tls_file *file)
{
	struct batch batches[] = { { .at_return = true }, {} };

	batch_add(&batches[0], kit, &file->library, tls_point_has_return);
	batch_add(&batches[1], kit, &file->library, point_writes);
	batch_add(&batches[1], kit, &file->library, point_reads);
	return batches_attach(batches, 2, "read", probes, kit, file);
}

/* The kernel runs the newest probe first, so these run before the ones that read. */
int probe_links_page_in(struct probes *probes, struct probe_kit *kit, const struct tls_file *file)
{
	struct batch batch = {};

	batch_add(&batch, kit, &file->library, point_writes);
	batch.program_fd = tls_programs_page_in_fd(kit->programs);
	return batches_attach(&batch, 1, "page in", probes, kit, file);
}

int probe_links_edit(struct probes *probes, struct probe_kit *kit, const struct tls_file *file)
{
	struct batch batch = {};

	batch_add(&batch, kit, &file->library, tls_point_edits);
	return batches_attach(&batch, 1, "edit", probes, kit, file);
}
