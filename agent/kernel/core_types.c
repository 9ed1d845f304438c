// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "kernel/core_types.h"

#include <string.h>
#include <sys/mman.h>

#include "base/auto.h"
#include "base/memory.h"

struct extraction {
	const struct btf *kernel;
	struct btf *copy;
	__u32 *copy_ids; /* by kernel id; 0: not copied yet */
	int error;
};

static void btf_release(struct btf **btf)
{
	btf__free(*btf);
}

/* Fetch it anew after each copy: adding a type moves them all. */
static struct btf_type *copied_type(struct extraction *job, __u32 id)
{
	return (struct btf_type *)btf__type_by_id(job->copy, id);
}

/* With all that it contains. What it only points to becomes void: relocations never follow. */
static __u32 type_copy(struct extraction *job, __u32 kernel_id) /* NOLINT(misc-no-recursion) */
{
	const struct btf_type *type = btf__type_by_id(job->kernel, kernel_id);
	__u32 inner;
	int id;

	if (!kernel_id || job->copy_ids[kernel_id])
		return job->copy_ids[kernel_id];
	id = btf__add_type(job->copy, job->kernel, type);
	if (id < 0) {
		job->error = id;
		return 0;
	}
	job->copy_ids[kernel_id] = id;

	if (btf_is_composite(type)) {
		for (int i = 0; i < btf_vlen(type); i++) {
			inner = type_copy(job, btf_members(type)[i].type);
			btf_members(copied_type(job, id))[i].type = inner;
		}
	} else if (btf_is_array(type)) {
		inner = type_copy(job, btf_array(type)->type);
		btf_array(copied_type(job, id))->type = inner;
		inner = type_copy(job, btf_array(type)->index_type);
		btf_array(copied_type(job, id))->index_type = inner;
	} else if (btf_is_mod(type) || btf_is_typedef(type) || btf_is_ptr(type)) {
		inner = btf_is_ptr(type) ? 0 : type_copy(job, type->type);
		copied_type(job, id)->type = inner;
	}
	return id;
}

static const char *struct_name(const struct btf *btf, __u32 id)
{
	const struct btf_type *type = btf__type_by_id(btf, id);

	return btf_is_struct(type) && type->name_off ? btf__name_by_offset(btf, type->name_off) :
						       NULL;
}

static int by_name(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static void structs_copy(struct extraction *job, const struct btf *wanted)
{
	AUTO_FREE const char **names = must(calloc(btf__type_cnt(wanted), sizeof(char *)));
	size_t count = 0;

	for (__u32 id = 1; id < btf__type_cnt(wanted); id++) {
		names[count] = struct_name(wanted, id);
		count += names[count] != NULL;
	}
	qsort(names, count, sizeof(char *), by_name);

	for (__u32 id = 1; id < btf__type_cnt(job->kernel); id++) {
		const char *name = struct_name(job->kernel, id);

		if (name && bsearch(&name, names, count, sizeof(char *), by_name))
			type_copy(job, id);
	}
}

int core_types_extract(const struct btf *wanted)
{
	AUTO(btf_release) struct btf *kernel = btf__load_vmlinux_btf();
	AUTO(btf_release) struct btf *copy = NULL;
	AUTO_FREE __u32 *copy_ids = NULL;
	AUTO_CLOSE int fd = -1;
	struct extraction job;
	const void *raw;
	__u32 size;

	if (!kernel)
		return -errno;
	copy = must(btf__new_empty());
	copy_ids = must(calloc(btf__type_cnt(kernel), sizeof(*copy_ids)));
	job = (struct extraction){ kernel, copy, copy_ids, 0 };
	structs_copy(&job, wanted);
	if (job.error)
		return job.error;

	raw = must((void *)btf__raw_data(copy, &size));
	fd = memfd_create("core-types", MFD_CLOEXEC);
	if (fd < 0)
		return -errno;
	return write(fd, raw, size) == (ssize_t)size ? fd_take(&fd) : -EIO;
}
