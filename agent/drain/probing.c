// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Has the service's TLS libraries probed, and warns if --tls announce cannot be carried out. */
#include "drain/drain_private.h"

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
