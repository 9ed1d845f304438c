// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tls/inventory.h"

#include <string.h>

#include "base/auto.h"
#include "base/duration.h"
#include "sys/image.h"

#define PATIENCE_NS SECOND_NS

static bool library_has_sites(const struct tls_library *library, bool that_edit)
{
	for (unsigned int i = 0; i < library->site_count; i++)
		if (tls_point_edits(library->sites[i].point) == that_edit)
			return true;
	return false;
}

/* libcrypto alone speaks no TLS, and a gRPC server may have none. */
static bool library_speaks_tls(const struct tls_library *library)
{
	return library->kind != TLS_KIND_NONE &&
	       (library->unreadable || library_has_sites(library, false));
}

/* Returns the part that encrypts a library's records: libcrypto for libssl, or else itself. */
static const struct tls_library *cipher_find(const struct tls_library *library,
					     const struct tls_files *files)
{
	if (library_has_sites(library, true))
		return library;
	vector_each(file, files) {
		const struct tls_library *other = &(*file)->library;

		if (other->kind == library->kind && !library_speaks_tls(other) &&
		    library_has_sites(other, true))
			return other;
	}
	return NULL;
}

/* One cause, such as a missing capability, can make every file unknown. The first stands for all.
 */
static bool entries_are_alike(const struct tls_entry *one, const struct tls_entry *other)
{
	if (strcmp(one->library, other->library) != 0 ||
	    strcmp(one->reason.text, other->reason.text) != 0)
		return false;
	return !strcmp(one->library, tls_kind_name(TLS_KIND_UNKNOWN)) ||
	       (!strcmp(one->path ?: "", other->path ?: "") &&
		!strcmp(one->version, other->version));
}

static void entry_add(struct tls_inventory *inventory, struct tls_entry entry)
{
	vector_each(listed, inventory)
		if (entries_are_alike(listed, &entry))
			return;
	entry.path = entry.path ? must(strdup(entry.path)) : NULL;
	vector_append(inventory, entry);
}

static struct tls_entry entry_of(const struct tls_file *file, const struct tls_files *files)
{
	const struct tls_library *library = &file->library;
	const char *reason = library->unreadable ?: library->uneditable;
	const struct tls_library *cipher = library->unreadable ? NULL : cipher_find(library, files);
	struct tls_entry entry = { tls_kind_name(library->kind), .path = file->path };
	const char *version = library->version;

	if (!reason)
		reason = cipher ? cipher->uneditable :
				  "the function that encrypts its records was not found";
	/* libssl tells only its series, and libcrypto the whole version. */
	if (cipher && text_starts_with(cipher->version, version))
		version = cipher->version;
	snprintf(entry.version, sizeof(entry.version), "%s", version);
	entry.needs_return_probes = library->kind != TLS_KIND_GO;
	entry.can_read = !library->unreadable;
	entry.can_announce = !reason;
	entry.reason = string_format("%s", reason ?: "");
	return entry;
}

static void entry_forbid_reading(struct tls_entry *entry, const char *reason)
{
	if (!entry->can_read || !reason)
		return;
	entry->can_read = entry->can_announce = false;
	entry->reason = string_format("%s", reason);
}

static const char *return_probe_obstacle(const struct tls_files *files, bool has_shadow_stack)
{
	vector_each(file, files)
		if ((*file)->library.is_go)
			return "it is in a Go program, which a return probe would kill";
	return has_shadow_stack ? "its process has a shadow stack, which a return probe may upset" :
				  NULL;
}

void tls_inventory_add(struct tls_inventory *inventory, const struct tls_files *files,
		       bool has_shadow_stack)
{
	vector_each(file, files) {
		struct tls_entry entry = entry_of(*file, files);

		if (entry.needs_return_probes)
			entry_forbid_reading(&entry,
					     return_probe_obstacle(files, has_shadow_stack));
		if (library_speaks_tls(&(*file)->library))
			entry_add(inventory, entry);
	}
}

static void gap_add(struct tls_inventory *inventory, struct string reason)
{
	entry_add(inventory,
		  (struct tls_entry){ tls_kind_name(TLS_KIND_UNKNOWN), .reason = reason });
}

static struct string gap_string(int error)
{
	if (error == -EACCES || error == -EPERM)
		return string_format("looking into another user's process takes CAP_SYS_PTRACE");
	if (error == -E2BIG)
		return string_format("a process has too many files to search");
	return string_format("a process cannot be looked into: %s", strerror(-error));
}

void tls_inventory_take(struct tls_inventory *inventory, const struct process_list *processes)
{
	AUTO(tls_survey_free) struct tls_survey survey = {};
	uint64_t deadline_ns = clock_now_ns() + PATIENCE_NS;

	vector_each(process, processes) {
		struct tls_files files = {};
		struct image image = {};
		int err;

		if (clock_now_ns() > deadline_ns) {
			gap_add(inventory,
				string_format("there was no time to search every process"));
			return;
		}
		err = process->spared ? 0 : tls_survey_process(&survey, process->pid, &files);
		if (files.count)
			image_read(&image, process->pid, process->pid);
		tls_inventory_add(inventory, &files, image.has_shadow_stack);
		vector_free(&files);
		if (err && err != -ESRCH)
			gap_add(inventory, gap_string(err));
	}
}

void tls_inventory_restrict(struct tls_inventory *inventory, struct tls_obstacles obstacles)
{
	vector_each(entry, inventory) {
		entry_forbid_reading(entry, obstacles.reading);
		if (entry->needs_return_probes)
			entry_forbid_reading(entry, obstacles.returning);
		if (entry->can_announce && obstacles.editing) {
			entry->can_announce = false;
			entry->reason = string_format("%s", obstacles.editing);
		}
	}
}

void tls_inventory_free(struct tls_inventory *inventory)
{
	vector_each(entry, inventory)
		free(entry->path);
	vector_free(inventory);
}
