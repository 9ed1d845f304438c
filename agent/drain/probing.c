// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Has the service's TLS libraries probed, and warns if --tls announce cannot be carried out. */
#include "drain/drain_private.h"
#include "sys/rights.h"

static enum tls_mode mode_of(const struct options *options)
{
	return options->tls == TLS_ANNOUNCE && options->no_announce ? TLS_READ : options->tls;
}

/* --now has no use for new probes, but those that are there still tell what it cuts. */
void probing_begin(struct drain *drain, const struct options *options)
{
	if (!options->now)
		target_drain_tls(drain->target, mode_of(options), options->gate == GATE_OPEN);
}

void probing_step(struct drain *drain)
{
	const struct tls_status *tls = &drain->report.seen.tls;

	if (mode_of(drain->terms.options) == TLS_ANNOUNCE && tls->state == TLS_STATE_READING &&
	    !tls->is_announcing && tls->uneditable)
		drain_warn(
			drain, WARNING_TLS,
			string_format("requests inside %s are counted, but its clients cannot be "
				      "told to leave: %s",
				      tls->library, tls->uneditable)
				.text);
}

struct string probing_advise(const struct drain *drain)
{
	enum served_for served_for = drain->report.options->served_for;
	const char *obstacle = drain->report.seen.tls.uneditable ?: rights_edit_obstacle();

	if (obstacle)
		return string_format("It would not help, as %s", obstacle);
	if (served_for == SERVED_FOR_OUTSIDER)
		return string_format("A hook from outside the node never gets it");
	return string_format("%s to have them told",
			     served_for ? "Give it to the agent, or in a --pod-rule," : "Give it");
}
