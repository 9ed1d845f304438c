// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "profile/catalog.h"

#include <string.h>

#include "base/auto.h"
#include "base/suggestion.h"
#include "sys/trusted.h"

/* Each drain reads the directory, on a loop that it may share with others. */
#define FILES_MAX 256

/* The build makes this list from deploy/profiles. */
static const struct {
	const char *name;
	const char *text;
} built_in[] = {
#include "profiles.inc"
};

static int entry_parse(struct catalog_entry *entry)
{
	return profile_parse(&entry->profile,
			     &(struct profile_file){ entry->path, entry->bytes, entry->length });
}

int catalog_entry_read(struct catalog_entry *entry, const char *path)
{
	*entry =
		(struct catalog_entry){ .name = profile_name_of(path), .path = must(strdup(path)) };
	return trusted_read(path, PROFILE_BYTES_MAX + 1, &entry->bytes, &entry->length) ?:
		       entry_parse(entry);
}

void catalog_entry_free(struct catalog_entry *entry)
{
	profile_free(&entry->profile);
	free(entry->path);
	free(entry->bytes);
	*entry = (struct catalog_entry){};
}

static struct catalog_entry *entry_named(const struct catalog *catalog, const char *name)
{
	vector_each(entry, catalog)
		if (!strcasecmp(entry->name.text, name))
			return entry;
	return NULL;
}

static int is_profile_file(const struct dirent *file)
{
	return *file->d_name != '.' &&
	       strcmp(profile_name_of(file->d_name).text, file->d_name) != 0;
}

static int file_check(const struct catalog *catalog, const char *directory, const char *path)
{
	struct string name = profile_name_of(path);

	if (!profile_is_name(name.text) || !strcasecmp(name.text, "auto") ||
	    !strcasecmp(name.text, "none"))
		return fail(-EINVAL,
			    "%s: rename it, as a profile's name has up to 64 letters, digits and "
			    "._+-, and is neither auto nor none",
			    path);
	if (entry_named(catalog, name.text))
		return fail(-EEXIST, "%s: another file there has the name %s", path, name.text);
	if (catalog->count >= FILES_MAX)
		return fail(-E2BIG, "%s is not read: the limit is %d profiles", path, FILES_MAX);
	return trusted_check_directory(directory);
}

static void files_add(struct catalog *catalog, const char *directory)
{
	AUTO_FREE struct dirent **files = NULL;
	int count = scandir(directory, &files, is_profile_file, alphasort);

	for (int i = 0; i < count; i++) {
		AUTO_FREE char *path = path_join(directory, files[i]->d_name);
		struct catalog_entry entry = { .name = profile_name_of(path) };

		if (file_check(catalog, directory, path) || catalog_entry_read(&entry, path))
			entry.refusal = string_format("%s", failure_text());
		vector_append(catalog, entry);
		free(files[i]);
	}
}

static void built_in_add(struct catalog *catalog, const char *name, const char *text)
{
	struct catalog_entry entry = {
		.name = string_format("%s", name),
		.path = must(strdup(string_format("%s.yaml", name).text)),
		.bytes = must(strdup(text)),
		.length = strlen(text),
		.is_built_in = true,
	};

	if (entry_parse(&entry))
		entry.refusal = string_format("%s", failure_text());
	vector_append(catalog, entry);
}

static int by_name(const void *left, const void *right)
{
	const struct catalog_entry *a = left, *b = right;

	return strcasecmp(a->name.text, b->name.text) ?: !a->profile - !b->profile;
}

void catalog_load(struct catalog *catalog, const char *directory)
{
	files_add(catalog, directory);
	for (size_t i = 0; i < ARRAY_SIZE(built_in); i++)
		if (!entry_named(catalog, built_in[i].name))
			built_in_add(catalog, built_in[i].name, built_in[i].text);
	if (catalog->count)
		qsort(catalog->items, catalog->count, sizeof(*catalog->items), by_name);
}

void catalog_free(struct catalog *catalog)
{
	vector_each(entry, catalog)
		catalog_entry_free(entry);
	vector_free(catalog);
}

int catalog_find(const struct catalog *catalog, const char *name, struct catalog_entry **found)
{
	AUTO_FREE char *typed = text_trimmed(name);
	struct suggestion near = { .typed = typed };

	*found = entry_named(catalog, typed);
	if (*found)
		return (*found)->profile ? 0 : fail(-EINVAL, "%s", (*found)->refusal.text);
	vector_each(entry, catalog)
		suggestion_offer(&near, entry->name.text);
	return fail(-ENOENT, "there is no profile '%.80s': %s", typed,
		    suggestion_or(&near, "", "`ebbtide profiles` lists them").text);
}

bool program_goes_with(const struct program *program, const struct profile *profile)
{
	return program_fits(program, profile) || program_is_accessory(program) ||
	       program_is_among(program, &profile->helpers);
}

static bool profile_covers(const struct profile *profile, const struct program *mains, size_t count)
{
	bool is_there = false;

	for (const struct program *program = mains; program < mains + count; program++) {
		if (!program_goes_with(program, profile))
			return false;
		is_there |= program_fits(program, profile);
	}
	return is_there;
}

/* A user's own profile wins over a built-in one, and then the one with more conditions. */
static bool entry_outranks(const struct catalog_entry *entry, const struct catalog_entry *other)
{
	if (entry->is_built_in != other->is_built_in)
		return other->is_built_in;
	return entry->profile->arguments.count + !!entry->profile->catches >
	       other->profile->arguments.count + !!other->profile->catches;
}

struct catalog_entry *catalog_match(const struct catalog *catalog, const struct program *mains,
				    size_t count)
{
	struct catalog_entry *best = NULL;

	vector_each(entry, catalog)
		if (entry->profile && profile_covers(entry->profile, mains, count) &&
		    (!best || entry_outranks(entry, best)))
			best = entry;
	return best;
}
