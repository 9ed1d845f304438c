// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The shared maps are loaded first, so that the scan and tracker can be verified side by side. */
#include "conn/adoptions.h"
#include "conn/rules.h"
#include "scan/scan.h"
#include "source/tls/session.h"
