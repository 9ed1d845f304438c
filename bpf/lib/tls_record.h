/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Constants of the TLS record header, which the AMQP parser needs too. */
#pragma once

#define TLS_CHANGE_CIPHER 20
#define TLS_ALERT 21
#define TLS_HANDSHAKE 22
#define TLS_DATA 23
#define TLS_MAJOR_VERSION 3
