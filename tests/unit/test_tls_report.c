// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What a report says of TLS: what was read inside it, and why the rest was not. */
#include <arpa/inet.h>

#include "unit.h"

#include "report/json.h"
#include "report/libraries.h"
#include "report/plain.h"

static const struct options reading = { .verb = VERB_STOP };
static const struct options blind = { .verb = VERB_STOP, .tls = TLS_OFF };

static const struct tls_status java = { TLS_STATE_UNREADABLE, "Java", .reason = "it is bytecode" };
static const struct tls_status openssl = { TLS_STATE_READING, "OpenSSL", .version = "3.0.15" };

static const struct found_work encrypted = { .protocol = PROTOCOL_ENCRYPTED };
static const struct found_work silent = { .is_silent = true };

/* Two connections of that kind are in doubt. */
static struct drain_report ending_of(const struct options *options, struct tls_status tls,
				     struct found_work work)
{
	struct drain_report report = { .cgroup = "/web", .options = options, .seen.tls = tls };

	work.count = 1;
	work.local.port = 443;
	for (uint16_t port = 1; port <= 2; port++) {
		work.peer = endpoint_v4(htonl(0x0a000007), port);
		snapshot_add_nonblocking(&report.seen, &work);
	}
	return report;
}

static void assert_reason(const struct options *options, struct tls_status tls,
			  struct found_work work, const char *reason)
{
	struct drain_report report = ending_of(options, tls, work);
	AUTO_JSON struct json_object *json = json_ending(&report);
	AUTO_FREE char *text = plain_ending(&report);
	const char *line = strstr(text, "  not read:");
	const char *said =
		json_text(json_object_array_get_idx(json_get(json, "doubts"), 1), "reason");

	assert_false(json_flag(json, "certain"));
	assert_string_equal(said ?: "", reason);
	assert_string_equal(
		line ?: "",
		*reason ? string_format("  not read:   10.0.0.7:1 -> :443: %s\n", reason).text :
			  "");
}

TEST(an_encrypted_connection_in_doubt_has_the_reason)
{
	struct tls_status refused = openssl, partly = openssl;

	refused.state = TLS_STATE_FAILED;
	strcpy(refused.reason, "it takes CAP_SYS_ADMIN");
	strcpy(partly.reason, "one has gone");
	assert_reason(&reading, java, encrypted, "Java cannot be read: it is bytecode");
	assert_reason(&blind, openssl, encrypted, "the drain ran with --tls off");
	assert_reason(&blind, openssl, (struct found_work){ .protocol = PROTOCOL_TLS },
		      "the drain ran with --tls off");
	assert_reason(&reading, refused, encrypted,
		      "OpenSSL 3.0.15 could not be probed: it takes CAP_SYS_ADMIN");
	assert_reason(&reading, partly, encrypted, "not every process is probed: one has gone");
	assert_reason(&reading, (struct tls_status){ .state = TLS_STATE_NO_LIBRARY }, encrypted,
		      "no TLS library was found in the service");
	assert_reason(&reading, (struct tls_status){ .state = TLS_STATE_ATTACHING }, encrypted,
		      "the probes had not been attached yet");
	assert_reason(&reading, openssl, encrypted,
		      "the probes have not seen its plaintext, as when it has been silent since "
		      "they were attached");
}

TEST(an_unknown_connection_has_a_reason_only_where_it_could_be_encrypted)
{
	assert_reason(&reading, openssl, silent, "it has been silent since the attach");
	assert_reason(
		&reading, java, silent,
		"it has been silent since the attach, and Java cannot be read: it is bytecode");
	assert_reason(&reading, (struct tls_status){ .state = TLS_STATE_NO_LIBRARY }, silent, "");
	assert_reason(&blind, openssl, (struct found_work){},
		      "it may be encrypted, and the drain ran with --tls off");
	assert_reason(&reading, openssl, (struct found_work){}, "");
	assert_reason(&reading, java, (struct found_work){ .protocol = PROTOCOL_HTTP1 }, "");
}

TEST(what_was_read_inside_tls_says_so_and_keeps_its_protocol)
{
	struct drain_report report =
		ending_of(&reading, openssl,
			  (struct found_work){ .protocol = PROTOCOL_HTTP2, .is_in_tls = true });
	AUTO_JSON struct json_object *json = json_ending(&report);
	AUTO_FREE char *text = plain_ending(&report);

	assert_contains(text, "10.0.0.7:1 -> :443  HTTP/2 in TLS\n");
	assert_contains(json_line(json), "\"protocol\":\"HTTP/2\",\"in_tls\":true}");
	assert_contains(json_line(json), "\"tls_mode\":\"read\",\"tls_library\":\"OpenSSL 3.0.15\","
					 "\"tls_unread\":null");
}

static const struct tls_file libssl = {
	.path = "/lib/libssl.so.3",
	.library = { TLS_KIND_OPENSSL, "3", .sites = { { TLS_POINT_READ, 0 } }, .site_count = 1 },
};
static const struct tls_file libcrypto = {
	.path = "/lib/libcrypto.so.3",
	.library = { TLS_KIND_OPENSSL, "3.0.15", .sites = { { TLS_POINT_CIPHER, 0 } },
		     .site_count = 1 },
};
static const struct tls_file jvm = {
	.path = "/opt/\x1b[2J\xff/libjvm.so",
	.library = { TLS_KIND_JAVA, .unreadable = "it is bytecode" },
};

/* Two processes have those files. */
static struct string listing_of(const struct tls_file **items, size_t count,
				struct tls_obstacles obstacles)
{
	AUTO(tls_inventory_free) struct tls_inventory inventory = {};
	struct string text = {};
	FILE *page = fmemopen(text.text, sizeof(text.text), "w");

	for (int process = 0; process < 2; process++)
		tls_inventory_add(&inventory, &(struct tls_files){ items, count, count }, false);
	tls_inventory_restrict(&inventory, obstacles);
	libraries_write(page, &inventory);
	fclose(page);
	return text;
}

TEST(libssl_and_libcrypto_are_one_library_which_needs_both_to_announce)
{
	const struct tls_file *files[] = { &libcrypto, &libssl };
	const struct tls_obstacles none = {};

	assert_string_equal(listing_of(files, 2, none).text,
			    "  tls:        OpenSSL 3.0.15 in /lib/libssl.so.3\n"
			    "              a drain can read it, and --tls announce can tell its "
			    "clients to leave\n");
	assert_string_equal(listing_of(files, 1, none).text, "");
	assert_contains(listing_of(files + 1, 1, none).text,
			"but not tell its clients to leave: the function that encrypts");
}

TEST(the_kernel_limits_what_a_library_allows_and_the_librarys_own_reason_stays)
{
	const struct tls_file *files[] = { &libcrypto, &libssl, &jvm };
	struct string locked =
		listing_of(files, 3, (struct tls_obstacles){ .editing = "lockdown" });
	struct string unprobed =
		listing_of(files, 3, (struct tls_obstacles){ "no uprobes", "x", "y" });

	assert_contains(locked.text, "can read it, but not tell its clients to leave: lockdown\n");
	assert_contains(unprobed.text, "cannot read it: no uprobes\n");
	assert_contains(unprobed.text, "Java in /opt/\\x1b[2J\\xff/libjvm.so\n"
				       "              a drain cannot read it: it is bytecode\n");
}

TEST(only_go_is_read_where_a_return_probe_is_unsafe)
{
	static const struct tls_file go = {
		.path = "/app",
		.library = { TLS_KIND_GO, .is_go = true,
			     .sites = { { TLS_POINT_GO_WRITE, 0 }, { TLS_POINT_GO_SEAL, 0 } },
			     .site_count = 2 },
	};
	const struct tls_file *files[] = { &libcrypto, &libssl, &go };
	const struct tls_obstacles filtered = { .returning = "seccomp" };

	assert_contains(listing_of(files, 2, filtered).text, "cannot read it: seccomp\n");
	assert_contains(listing_of(files + 2, 1, filtered).text, "--tls announce can tell");
	assert_contains(listing_of(files, 3, (struct tls_obstacles){}).text,
			"cannot read it: it is in a Go program");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_encrypted_connection_in_doubt_has_the_reason),
		cmocka_unit_test(
			an_unknown_connection_has_a_reason_only_where_it_could_be_encrypted),
		cmocka_unit_test(what_was_read_inside_tls_says_so_and_keeps_its_protocol),
		cmocka_unit_test(libssl_and_libcrypto_are_one_library_which_needs_both_to_announce),
		cmocka_unit_test(
			the_kernel_limits_what_a_library_allows_and_the_librarys_own_reason_stays),
		cmocka_unit_test(only_go_is_read_where_a_return_probe_is_unsafe),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
