/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A segment to or from a broker, as the hook would present it. */
#pragma once

#include "protocol/brokers.h"

static struct remark remark;

static struct remark *remark_of(const char *bytes, size_t count)
{
	size_t tail_bytes = count < AMQP_ACK_BYTES ? count : AMQP_ACK_BYTES;

	remark = (struct remark){ .bytes = count };
	memcpy(remark.head, bytes, count < REMARK_HEAD_BYTES ? count : REMARK_HEAD_BYTES);
	memcpy(remark.tail + AMQP_ACK_BYTES - tail_bytes, bytes + count - tail_bytes, tail_bytes);
	return &remark;
}
