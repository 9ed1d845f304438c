// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "join/hello.h"

#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/duration.h"
#include "policy/containers.h"
#include "profile/catalog.h"
#include "sys/capabilities.h"
#include "sys/subprocess.h"
#include "sys/systemd.h"

static const char *const offer_names[OFFERS] = {
	[OFFER_NOTHING] = "nothing", [OFFER_REFUSAL] = "refusal", [OFFER_LEAD] = "lead",
	[OFFER_JOIN] = "join",	     [OFFER_WITNESS] = "witness", [OFFER_STATUS] = "status",
};

static uLong checksum_add(uLong sum, const void *bytes, size_t length)
{
	return crc32(sum, bytes, length);
}

/* A file is known by its inode, since two paths may lead to it. */
static uLong checksum_add_file(uLong sum, const char *path)
{
	struct stat info = {};

	stat(path, &info);
	return checksum_add(sum, (uint64_t[]){ info.st_dev, info.st_ino }, 2 * sizeof(uint64_t));
}

static uLong checksum_add_runtime(uLong sum, enum runtime runtime)
{
	static const char *const variables[] = {
		"DOCKER_HOST",
		"DOCKER_CONTEXT",
		"DOCKER_CONFIG",
		"CONTAINER_HOST",
		"CONTAINER_CONNECTION",
		"CONTAINERS_CONF",
		"CONTAINERS_STORAGE_CONF",
	};
	/* Podman has no daemon, and takes a container down with the privileges of its caller. */
	uint64_t capabilities = runtime == RUNTIME_PODMAN ? capabilities_of(0) : 0;

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		const char *value = getenv(variables[i]) ?: "";

		sum = checksum_add(sum, value, strlen(value) + 1);
	}
	sum = checksum_add(sum, &capabilities, sizeof(capabilities));
	return checksum_add_file(sum, subprocess_find(runtime_names[runtime]).text);
}

static uLong setup_checksum(const struct options *options, const struct cgroup *group)
{
	enum runtime runtime = container_runtime_to_ask(group->name);
	uLong sum = checksum_add_file(0, PROFILE_DIRECTORY);

	if (options->verb != VERB_STOP)
		return sum;
	if (options->unit || options->self) {
		sum = checksum_add_file(sum, subprocess_find("systemctl").text);
		sum = checksum_add_file(sum, SYSTEMD_DIRECTORY);
	}
	return options->container && runtime != RUNTIMES ? checksum_add_runtime(sum, runtime) : sum;
}

bool hello_shares_setup(const struct json_object *hello, const struct options *options,
			const struct cgroup *group)
{
	return json_number(hello, "setup") == setup_checksum(options, group);
}

struct json_object *hello_encode(const struct drain_request *request, const struct cgroup *group)
{
	struct json_object *hello = request_encode(request, clock_now_ns());
	struct json_object *list = json_set_list(hello, "lineage");
	AUTO(ids_free) struct ids lineage = {};

	cgroup_list_lineage(group, &lineage);
	vector_each(id, &lineage)
		json_object_array_add(list, must(json_object_new_uint64(*id)));
	json_set_text(hello, "release", EBBTIDE_VERSION);
	json_set_number(hello, "setup", setup_checksum(&request->options, group));
	return hello;
}

int hello_decode(struct drain_request *request, struct json_object *hello)
{
	if (strcmp(json_text(hello, "release") ?: "", EBBTIDE_VERSION) != 0)
		return fail(-EPROTO, "it is version " EBBTIDE_VERSION ", and this is %.20s",
			    json_text(hello, "release") ?: "unknown");
	if (request_decode(request, hello, clock_now_ns()))
		return fail(-EPROTO, "it is another build, which does not know these options");
	return 0;
}

void hello_lineage(const struct json_object *hello, struct ids *lineage)
{
	struct json_object *id;

	json_each(id, json_get(hello, "lineage"))
		vector_append(lineage, json_object_get_uint64(id));
}

struct json_object *offer_encode(enum offer offer, const char *reason)
{
	struct json_object *reply = json_new();

	json_set_text(reply, "offer", offer_names[offer]);
	json_set_text(reply, "reason", reason);
	return reply;
}

enum offer offer_decode(const struct json_object *reply)
{
	for (int offer = 0; offer < OFFERS; offer++)
		if (!strcmp(json_text(reply, "offer") ?: "", offer_names[offer]))
			return offer;
	return OFFER_REFUSAL;
}
