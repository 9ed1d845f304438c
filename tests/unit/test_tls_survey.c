// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The test surveys itself. tests/e2e/test_tls_survey.py has other processes and their mounts. */
#include "unit.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/text.h"
#include "elf_sample.h"
#include "tls/mapping_private.h"
#include "tls/survey.h"

#define MAPPED_MAX 300

static char directory[32];
static struct sample s;
static struct tls_survey survey;
static struct tls_files found;
static void *pages[MAPPED_MAX];
static size_t page_count;

static int setup(void **state __attribute__((unused)))
{
	sample_openssl(&s);
	return !mkdtemp(strcpy(directory, "build/survey-XXXXXX"));
}

static struct string path_of(size_t index)
{
	return string_format("%s/lib %zu.so", directory, index);
}

static int teardown(void **state __attribute__((unused)))
{
	while (page_count) {
		munmap(pages[--page_count], 1);
		unlink(path_of(page_count).text);
	}
	tls_survey_free(&survey);
	vector_free(&found);
	return rmdir(directory);
}

/* Writes in place, and only returns once the file's time has moved on. */
static void sample_write(size_t index)
{
	AUTO_CLOSE int fd = open(path_of(index).text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	struct stat before, after;

	assert_int_equal(fstat(fd, &before), 0);
	do {
		assert_int_equal(pwrite(fd, &s, sizeof(s), 0), sizeof(s));
		assert_int_equal(fstat(fd, &after), 0);
	} while (before.st_size && !memcmp(&before.st_ctim, &after.st_ctim, sizeof(after.st_ctim)));
}

static void file_map(size_t index, int protection)
{
	AUTO_CLOSE int fd = open(path_of(index).text, O_RDONLY | O_CLOEXEC);

	pages[page_count] = mmap(NULL, 1, protection, MAP_PRIVATE, fd, 0);
	assert_ptr_not_equal(pages[page_count++], MAP_FAILED);
}

static void sample_map(int protection)
{
	sample_write(page_count);
	file_map(page_count, protection);
}

/* Leaves only the samples in `found`: the test's own libraries are not its subject. */
static int survey_self(void)
{
	int error;

	found.count = 0;
	error = tls_survey_process(&survey, getpid(), &found);
	for (size_t i = found.count; i--;)
		if (!strstr(found.items[i]->path, directory))
			vector_remove(&found, &found.items[i]);
	return error;
}

TEST(only_elf_files_that_are_mapped_as_code_are_reported_each_once)
{
	sample_map(PROT_READ | PROT_EXEC);
	file_map(0, PROT_READ | PROT_EXEC);
	sample_map(PROT_READ);
	s.header.e_ident[0] = 'M';
	sample_map(PROT_READ | PROT_EXEC);

	assert_int_equal(survey_self(), 0);
	assert_int_equal(found.count, 1);
	assert_true(text_ends_with(found.items[0]->path, path_of(0).text));
	assert_int_equal(found.items[0]->library.site_count, 6);
	vector_each(each, &survey.files)
		assert_int_equal((*each)->fd >= 0, (*each)->library.site_count > 0);
}

TEST(a_file_stays_the_same_one_until_its_sites_change)
{
	const struct tls_file *first;

	sample_map(PROT_READ | PROT_EXEC);
	assert_int_equal(survey_self(), 0);
	first = found.items[0];
	sample_write(0);
	assert_int_equal(survey_self(), 0);
	assert_ptr_equal(found.items[0], first);

	s.symbols[1].st_value += 4;
	sample_write(0);
	assert_int_equal(survey_self(), 0);
	assert_int_equal(found.count, 1);
	assert_int_equal(found.items[0]->library.sites[0].offset, CODE_AT(0) + 4);
	assert_int_equal(first->library.sites[0].offset, CODE_AT(0));
}

TEST(an_inode_that_had_no_library_is_read_again_when_it_changes)
{
	sample_init(&s, NATIVE_MACHINE);
	sample_map(PROT_READ | PROT_EXEC);
	assert_int_equal(survey_self(), 0);
	assert_int_equal(found.count, 0);
	sample_openssl(&s);
	sample_write(0);
	assert_int_equal(survey_self(), 0);
	assert_int_equal(found.count, 1);
}

TEST(a_process_cannot_take_all_of_the_descriptors)
{
	while (page_count < MAPPED_MAX)
		sample_map(PROT_READ | PROT_EXEC);
	assert_int_equal(survey_self(), -E2BIG);
	assert_in_range(found.count, 250, 256);
}

TEST(a_process_that_is_gone_is_an_error)
{
	assert_int_equal(tls_survey_process(&survey, INT32_MAX, &found), -ESRCH);
}

TEST(nothing_but_a_regular_file_is_opened)
{
	AUTO_CLOSE int fifo_fd = -1, device_fd = open("/dev/null", O_PATH | O_CLOEXEC);

	assert_int_equal(mkfifo(path_of(0).text, 0600), 0);
	fifo_fd = open(path_of(0).text, O_PATH | O_CLOEXEC);
	unlink(path_of(0).text);
	assert_int_equal(mapping_open(fifo_fd), -ENODEV);
	assert_int_equal(mapping_open(device_fd), -ENODEV);
}

#define SURVEY_TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		SURVEY_TEST(only_elf_files_that_are_mapped_as_code_are_reported_each_once),
		SURVEY_TEST(a_file_stays_the_same_one_until_its_sites_change),
		SURVEY_TEST(an_inode_that_had_no_library_is_read_again_when_it_changes),
		SURVEY_TEST(a_process_cannot_take_all_of_the_descriptors),
		SURVEY_TEST(a_process_that_is_gone_is_an_error),
		SURVEY_TEST(nothing_but_a_regular_file_is_opened),
	};

	return cmocka_run_group_tests_name("tls_survey", tests, NULL, NULL);
}
