// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tls/survey.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/auto.h"
#include "base/text.h"
#include "tls/library_private.h"
#include "tls/mapping_private.h"

/* A caller may hold any file that was reported, so only the others can be forgotten. */
#define REPORTED_MAX 256
#define FILES_MAX 2048
#define MAPPINGS_MAX 4096
#define PROCESS_BUDGET (16ULL * INSPECTION_BUDGET)

/* A file with what tells it from a later one that has its inode, or from itself once rewritten. */
struct entry {
	struct tls_file file;
	off_t bytes;
	struct timespec changed;
};

/* One call's progress through the mappings of a process. */
struct visit {
	struct tls_survey *survey;
	struct tls_files *found;
	size_t first_found;
	int proc_fd;
	uint64_t work;
};

static bool is_reported(const struct tls_library *library)
{
	return library->kind != TLS_KIND_NONE || library->serves_grpc || library->is_go;
}

static void file_free(struct tls_file *file)
{
	fd_close(&file->fd);
	free(file->path);
	free(file);
}

static bool is_of_inode(const struct tls_file *file, const struct stat *status)
{
	return file->device == status->st_dev && file->inode == status->st_ino;
}

static struct tls_file *survey_find(const struct tls_survey *survey, const struct stat *status)
{
	vector_each(each, &survey->files) {
		const struct entry *entry = (const struct entry *)*each;

		if (is_of_inode(*each, status) && entry->bytes == status->st_size &&
		    entry->changed.tv_sec == status->st_ctim.tv_sec &&
		    entry->changed.tv_nsec == status->st_ctim.tv_nsec)
			return *each;
	}
	return NULL;
}

/* An unlink or a chmod changes the time too. The file stays the same, or it would be probed twice.
 */
static struct entry *survey_find_unchanged(const struct tls_survey *survey,
					   const struct stat *status,
					   const struct tls_library *library)
{
	vector_each(each, &survey->files) {
		const struct tls_library *known = &(*each)->library;
		bool is_same = (*each)->fd >= 0 && is_of_inode(*each, status) &&
			       known->site_count == library->site_count;

		for (unsigned int i = 0; is_same && i < known->site_count; i++)
			is_same = known->sites[i].point == library->sites[i].point &&
				  known->sites[i].offset == library->sites[i].offset;
		if (is_same)
			return (struct entry *)*each;
	}
	return NULL;
}

static bool survey_make_room(struct tls_survey *survey, const struct tls_library *library)
{
	bool is_full = survey->files.count == FILES_MAX;
	size_t reported = 0;

	for (size_t i = survey->files.count; i--;) {
		struct tls_file **each = &survey->files.items[i];

		if (is_reported(&(*each)->library)) {
			reported++;
		} else if (is_full) {
			file_free(*each);
			vector_remove(&survey->files, each);
		}
	}
	return reported < REPORTED_MAX || !is_reported(library);
}

/* Takes `*fd` if the file has sites. Returns NULL if the survey is full. */
static struct tls_file *survey_add(struct tls_survey *survey, const struct stat *status,
				   const char *path, const struct tls_library *library, int *fd)
{
	struct entry *entry = survey_find_unchanged(survey, status, library);

	if (!entry) {
		if (!survey_make_room(survey, library))
			return NULL;
		entry = NEW(struct entry);
		entry->file = (struct tls_file){
			.device = status->st_dev,
			.inode = status->st_ino,
			.fd = library->site_count ? fd_take(fd) : -1,
			.path = must(strndup(path, PATH_MAX)),
			.library = *library,
		};
		vector_append(&survey->files, &entry->file);
	}
	entry->bytes = status->st_size;
	entry->changed = status->st_ctim;
	return &entry->file;
}

/* Compilers at run time, and runtimes such as .NET, map code from files of other kinds. */
static bool is_other_than_elf(int fd)
{
	char magic[SELFMAG] = {};

	return pread(fd, magic, SELFMAG, 0) >= 0 && memcmp(magic, ELFMAG, SELFMAG) != 0;
}

/* These names are the kernel's. Such memory holds what was compiled at run time. */
static bool is_shared_memory(const char *path)
{
	return text_starts_with(path, "/memfd:") || text_starts_with(path, "/dev/zero") ||
	       text_starts_with(path, "/SYSV");
}

static void visit_report(struct visit *visit, const struct tls_file *file)
{
	for (size_t i = visit->first_found; i < visit->found->count; i++)
		if (visit->found->items[i] == file)
			return;
	if (is_reported(&file->library))
		vector_append(visit->found, file);
}

static int visit_mapping(struct visit *visit, const struct mapping *mapping)
{
	static const char refusal[] = "ebbtide is not allowed to open the file";
	struct stat status = { .st_dev = mapping->device, .st_ino = mapping->inode };
	AUTO_CLOSE int path_fd = mapping_locate(mapping, visit->proc_fd);
	AUTO_CLOSE int fd = -1;
	struct tls_library library = {};
	struct tls_file *file;

	if (path_fd == -ENOENT || (path_fd == -EPERM && is_shared_memory(mapping->path)))
		return 0;
	if (path_fd >= 0 && fstat(path_fd, &status))
		return -errno;

	file = survey_find(visit->survey, &status);
	if (!file) {
		fd = path_fd < 0 ? path_fd : mapping_open(path_fd);
		if (fd == -EPERM || fd == -EACCES)
			library = (struct tls_library){ .kind = TLS_KIND_UNKNOWN,
							.unreadable = refusal,
							.uneditable = refusal };
		else if (fd < 0 && fd != -ENODEV)
			return fd;
		else if (fd >= 0 && !is_other_than_elf(fd))
			visit->work += library_inspect(&library, fd, NATIVE_MACHINE);
		file = survey_add(visit->survey, &status, mapping->path, &library, &fd);
	}
	if (!file)
		return -E2BIG;
	visit_report(visit, file);
	return 0;
}

int tls_survey_process(struct tls_survey *survey, pid_t pid, struct tls_files *found)
{
	AUTO_CLOSE int proc_fd =
		open(string_format("/proc/%d", pid).text, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_CLOSE int maps_fd = proc_fd < 0 ? -1 : openat(proc_fd, "maps", O_RDONLY | O_CLOEXEC);
	struct visit visit = { survey, found, found->count, proc_fd, 0 };
	AUTO_FCLOSE FILE *maps = NULL;
	AUTO_FREE char *line = NULL;
	size_t size = 0, mappings = 0;
	struct mapping mapping;
	int error = 0;

	if (maps_fd < 0)
		return errno == ENOENT ? -ESRCH : -errno;
	maps = must(fdopen(fd_take(&maps_fd), "r"));

	while (getline(&line, &size, maps) > 0) {
		int result;

		if (!mapping_parse(&mapping, line) || !mapping.is_executable)
			continue;
		if (++mappings > MAPPINGS_MAX || visit.work > PROCESS_BUDGET)
			return -E2BIG;
		/* One file that fails does not hide the others. */
		result = visit_mapping(&visit, &mapping);
		error = error ?: result;
	}
	return ferror(maps) ? -errno : error;
}

void tls_survey_free(struct tls_survey *survey)
{
	vector_each(each, &survey->files)
		file_free(*each);
	vector_free(&survey->files);
}
