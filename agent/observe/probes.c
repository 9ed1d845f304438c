// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "observe/probes.h"

#include <errno.h>

#include "base/duration.h"
#include "observe/probe_links.h"

static bool files_contain(const struct tls_files *files, const struct tls_file *file)
{
	vector_each(each, files)
		if (*each == file)
			return true;
	return false;
}

static bool file_has_site(const struct tls_file *file, bool (*is_wanted)(enum tls_point point))
{
	for (unsigned int i = 0; i < file->library.site_count; i++)
		if (is_wanted(file->library.sites[i].point))
			return true;
	return false;
}

static bool point_reads(enum tls_point point)
{
	return !tls_point_edits(point);
}

static bool process_runs_go(const struct probes *probes)
{
	vector_each(file, &probes->files)
		if ((*file)->library.is_go)
			return true;
	return false;
}

/* Go moves its stacks, so it gets no return probe, not even in a library that it calls by cgo. */
const char *probes_unreadable(const struct probes *probes, const struct tls_file *file)
{
	if (file_has_site(file, tls_point_has_return) && process_runs_go(probes))
		return "it is called from Go, which a return probe may crash";
	return file->library.unreadable;
}

bool probes_can_read(const struct probes *probes, const struct tls_file *file)
{
	return file_has_site(file, point_reads) && !probes_unreadable(probes, file);
}

static bool file_is_to_be_read(const struct probes *probes, const struct tls_file *file)
{
	return probes_can_read(probes, file) && !files_contain(&probes->read, file);
}

/* OpenSSL reads in libssl and edits in libcrypto, so the two may be different files. */
static bool file_encrypts_for(const struct tls_file *file, const struct tls_file *read)
{
	return read->library.kind == file->library.kind && !read->library.uneditable;
}

static bool file_is_to_be_edited(const struct probes *probes, const struct tls_file *file)
{
	if (probes->cannot_edit || file->library.uneditable ||
	    files_contain(&probes->edited, file) || !file_has_site(file, tls_point_edits))
		return false;
	vector_each(read, &probes->read)
		if (file_encrypts_for(file, *read))
			return true;
	return false;
}

void probes_detach(struct probes *probes, struct probe_kit *kit)
{
	if (probes->read.count) {
		probe_kit_note(kit, "took the TLS probes out of process %d", probes->process.pid);
		probe_kit_put(kit);
	}
	probe_links_drop(probes, kit, 0);
	probes->read.count = 0;
	probes->edited.count = 0;
}

void probes_free(struct probes *probes, struct probe_kit *kit)
{
	probes_detach(probes, kit);
	vector_free(&probes->files);
	vector_free(&probes->read);
	vector_free(&probes->edited);
	vector_free(&probes->links);
}

static void probes_give_up(struct probes *probes, const char *obstacle, int error)
{
	probes->obstacle = obstacle;
	probes->error = error;
}

void probes_refresh(struct probes *probes, struct tls_survey *survey, struct probe_kit *kit)
{
	struct image image;
	bool is_same;
	int err;

	probes->checked_ns = clock_now_ns();
	if (image_read(&image, probes->process.pid, probes->process.tid))
		return;
	is_same = probes->is_surveyed && image_is_same(&image, &probes->image);
	if (is_same && image.code_kb == probes->image.code_kb)
		return;
	/* If another thread than the probed one called exec, the probes no longer fire. */
	if (!is_same && probes->links.count)
		probes_detach(probes, kit);
	probes->image = image;
	probes->files.count = 0;
	probes->cannot_edit = false;
	err = tls_survey_process(survey, probes->process.tid, &probes->files);
	probes->is_surveyed = err != -ESRCH && err != -ENOENT;
	/* One file that fails does not keep the others from being probed. */
	if (err && probes->is_surveyed && !probes->files.count)
		probes_give_up(probes, "its files cannot be searched", err);
	else
		probes_give_up(probes, NULL, 0);
}

bool probes_are_missing(const struct probes *probes, enum tls_mode mode)
{
	if (probes->obstacle || !probes->is_surveyed)
		return false;
	vector_each(file, &probes->files)
		if (file_is_to_be_read(probes, *file) ||
		    (mode == TLS_ANNOUNCE && file_is_to_be_edited(probes, *file)))
			return true;
	return false;
}

/*
 * Where filters see the return, no process is safe: it may install one later, and so may a child,
 * which inherits the breakpoints.
 */
static const char *return_probe_obstacle(const struct image *image, struct probe_kit *kit)
{
	enum uretprobe_safety safety;

	if (image->has_shadow_stack)
		return "it has a shadow stack, which a return probe may upset";
	safety = probe_kit_safety(kit);
	if (safety == URETPROBE_FILTERED)
		return "this kernel lets a seccomp filter kill a process that has a return probe";
	if (safety == URETPROBE_UNKNOWN && image->has_seccomp_filter)
		return "it has a seccomp filter, under which return probes could not be tried";
	return NULL;
}

static void file_read(struct probes *probes, struct probe_kit *kit, const struct tls_file *file)
{
	bool is_first = !probes->read.count;
	int err;

	if (file_has_site(file, tls_point_has_return))
		probes_give_up(probes, return_probe_obstacle(&probes->image, kit), 0);
	if (probes->obstacle)
		return;
	err = is_first ? probe_kit_get(kit) : 0;
	if (err) {
		probes_give_up(probes, "the tracepoints cannot be attached", err);
		return;
	}
	err = probe_links_read(probes, kit, file);
	if (!err) {
		vector_append(&probes->read, file);
		return;
	}
	if (is_first)
		probe_kit_put(kit);
	if (err == -ESRCH)
		probes->is_surveyed = false;
	else
		probes_give_up(probes, "its probes cannot be attached", err);
}

static void file_edit(struct probes *probes, struct probe_kit *kit, const struct tls_file *file)
{
	int err = probe_kit_load_editor(kit);

	vector_each(read, &probes->read)
		if (!err && file_encrypts_for(file, *read))
			err = probe_links_page_in(probes, kit, *read);
	probes->cannot_edit = err || probe_links_edit(probes, kit, file);
	if (!probes->cannot_edit)
		vector_append(&probes->edited, file);
}

void probes_attach(struct probes *probes, struct probe_kit *kit, enum tls_mode mode)
{
	int err = probe_kit_load(kit);
	struct image image;

	if (err) {
		probes_give_up(probes, "the BPF programs cannot be loaded", err);
		return;
	}
	/* Loading takes a while, in which the process may have exited or called exec. */
	if (image_read(&image, probes->process.pid, probes->process.tid) ||
	    !image_is_same(&image, &probes->image)) {
		probes->is_surveyed = false;
		return;
	}
	probes->image.has_seccomp_filter = image.has_seccomp_filter;
	/* The filter of a uprobe_multi link goes by the main thread's memory. */
	if (kit->is_multi && probes->process.tid != probes->process.pid)
		probes_give_up(probes, "its main thread has exited", 0);

	vector_each(file, &probes->files)
		if (!probes->obstacle && probes->is_surveyed && file_is_to_be_read(probes, *file))
			file_read(probes, kit, *file);
	vector_each(file, &probes->files)
		if (mode == TLS_ANNOUNCE && file_is_to_be_edited(probes, *file))
			file_edit(probes, kit, *file);
}
