// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A target's side of reading inside TLS. */
#include "observe/target_private.h"

void target_survey_tls(struct target *target)
{
	target->seen.tls = (struct tls_status){ .state = TLS_STATE_UNSURVEYED };
}
