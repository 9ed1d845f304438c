// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What a report says of TLS: what was read inside it, and why the rest was not. */
#include <arpa/inet.h>

#include "unit.h"

#include "report/json.h"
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

TEST(a_silent_connection_has_a_reason_only_where_it_could_be_encrypted)
{
	assert_reason(&reading, openssl, silent, "it has been silent since the attach");
	assert_reason(
		&reading, java, silent,
		"it has been silent since the attach, and Java cannot be read: it is bytecode");
	assert_reason(&reading, (struct tls_status){ .state = TLS_STATE_NO_LIBRARY }, silent, "");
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_encrypted_connection_in_doubt_has_the_reason),
		cmocka_unit_test(a_silent_connection_has_a_reason_only_where_it_could_be_encrypted),
		cmocka_unit_test(what_was_read_inside_tls_says_so_and_keeps_its_protocol),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
