// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* From TLS 1.3 on, every record after the hellos claims to be data. Only size and order tell. */
#include "talk.h"

#define HEADER_BYTES 5

#define FINISHED_1_2_BYTES_MAX 96
/* A certificate and its signature may come before the client's Finished. */
#define CLIENT_PROOF_RECORDS 2
#define TICKETS_MAX 4
#define TICKET_BYTES_MIN 50
#define TICKET_BYTES_MAX 4096
#define TICKET_DELAY_USUAL_NS 20000000ULL
#define TICKET_DELAY_MAX_NS 1000000000ULL

/* 21 bytes around a SHA-256 or a SHA-384. Java pads with 16 more. */
static bool is_finished_sized(__u16 length)
{
	return length == 53 || length == 69 || length == 85;
}

static enum protocol client_record(struct talk *talk, const struct passage *passage)
{
	struct tls *tls = &talk->tls;
	const struct record_reader *record = &tls->client;

	talk->in.works = false;
	if (record->type == TLS_HANDSHAKE && record->previous_type == TLS_CHANGE_CIPHER &&
	    record->length <= FINISHED_1_2_BYTES_MAX)
		tls->is_1_2 = tls->client_finished = tls->finished_seen = true;
	if (record->type != TLS_DATA)
		return PROTOCOL_TLS;
	/* Early data: its reply may be anywhere in the service's first flight. */
	if (!tls->has_answered_hello)
		return PROTOCOL_UNKNOWN;

	if (!tls->client_finished || (!tls->finished_seen && is_finished_sized(record->length) &&
				      tls->requests < CLIENT_PROOF_RECORDS)) {
		tls->finished_seen = is_finished_sized(record->length);
		tls->finished_ns = passage->now_ns;
		tls->client_finished = true;
		tls->requests = 0;
		return PROTOCOL_TLS;
	}
	if (!tls->requests++) {
		tls->request_seq = talk->in.next_seq + 1 - HEADER_BYTES;
		tls->asked_late = seq_distance(tls->request_seq, passage->copied_seq) >= 0 &&
				  passage->now_ns - tls->finished_ns > TICKET_DELAY_USUAL_NS;
	}
	talk->in.works = true;
	return PROTOCOL_TLS;
}

/* OpenSSL sends two tickets of one size once it has read Finished, Java one; Go has sent its own.
 */
static bool is_ticket(struct tls *tls, const struct passage *passage, __u16 length)
{
	bool is_asked = tls->requests && seq_distance(tls->request_seq, passage->copied_seq) > 0;
	bool is_timely = passage->now_ns - tls->finished_ns < TICKET_DELAY_MAX_NS;
	bool is_twin = tls->tickets == 1 && length == tls->last_length;
	bool asked_again = tls->doubted_requests && tls->doubted_requests != tls->requests;

	tls->doubted_requests = 0;
	if (tls->is_1_2 || tls->tickets == TICKETS_MAX)
		return false;
	if (!is_asked)
		return true;
	if (asked_again || !is_timely)
		return false;
	if (is_twin && passage->now_ns - tls->last_ns <= TICKET_DELAY_USUAL_NS)
		return true;
	if (is_twin || (!tls->tickets && !tls->ticket_came_early && !tls->asked_late &&
			length >= TICKET_BYTES_MIN && length <= TICKET_BYTES_MAX))
		tls->doubted_requests = tls->requests;
	return tls->doubted_requests;
}

static enum protocol service_record(struct talk *talk, const struct passage *passage)
{
	struct tls *tls = &talk->tls;
	__u16 length = tls->service.length;

	tls->has_answered_hello = true;
	if (tls->service.type != TLS_DATA)
		return PROTOCOL_TLS;

	if (!tls->client_finished) {
		tls->ticket_came_early =
			is_finished_sized(tls->last_length) && !is_finished_sized(length);
	} else if (is_ticket(tls, passage, length)) {
		tls->tickets++;
	} else {
		talk->replies++;
		return PROTOCOL_ENCRYPTED;
	}
	tls->last_length = length;
	tls->last_ns = passage->now_ns;
	return PROTOCOL_TLS;
}

__noinline int tls_read(struct talk *talk, const struct passage *passage, bool from_client,
			__u8 byte)
{
	struct record_reader *record;

	if (!talk || !passage)
		return PROTOCOL_UNKNOWN;
	record = from_client ? &talk->tls.client : &talk->tls.service;

	switch (record->bytes++) {
	case 0:
		record->previous_type = record->type;
		record->type = byte;
		return is_between(byte, TLS_CHANGE_CIPHER, TLS_DATA) ? PROTOCOL_TLS :
								       PROTOCOL_UNKNOWN;
	case 1:
		return byte == TLS_MAJOR_VERSION ? PROTOCOL_TLS : PROTOCOL_UNKNOWN;
	case HEADER_BYTES - 1:
		record->length = record->length << 8 | byte;
		record->bytes = 0;
		(from_client ? &talk->in : &talk->out)->skip_bytes = record->length;
		if (from_client)
			return client_record(talk, passage);
		return service_record(talk, passage);
	default:
		record->length = byte;
		return PROTOCOL_TLS;
	}
}
