// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "join/ending.h"

#include "base/signame.h"
#include "report/json.h"
#include "report/plain.h"
#include "report/words.h"

struct json_object *ending_encode(const struct drain_report *report)
{
	struct json_object *message = json_new();
	AUTO_FREE char *text = plain_ending(report);

	json_set_text(message, "text", text);
	json_object_object_add(message, "report", json_ending(report));
	return message;
}

/* A leader of version 0.2.0 or earlier has applied no profile and read no TLS, and says neither. */
static void report_complete(struct json_object *report)
{
	if (!json_get(report, "profile"))
		json_set_text(report, "profile", NULL);
	if (json_get(report, "tls_mode"))
		return;
	json_set_text(report, "tls_mode", tls_mode_names[TLS_OFF]);
	json_set_text(report, "tls_library", NULL);
	json_set_text(report, "tls_unread", TOO_OLD_FOR_TLS);
}

struct ending ending_decode(struct json_object *message)
{
	struct json_object *report = json_get(message, "report");
	const char *signal = json_text(report, "signal");

	if (json_object_is_type(report, json_type_object))
		report_complete(report);
	return (struct ending){ outcome_find(json_text(report, "outcome")),
				signal ? signal_parse(signal) : 0, json_text(message, "text") ?: "",
				report };
}
