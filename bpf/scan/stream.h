/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Judges whether a stream holds a drain. Any stream that carries data does, for --streams. After
 * that, and only if --streams was not given, so does one that may be an answer with an end.
 */
#pragma once

#include "gate/websockets.h"
#include "scan/ownership.h"
#include "scan/signs.h"

/* A chat answer may pause for several seconds while its model thinks or calls a tool. */
#define STREAM_PAUSE_NS 10000000000ULL
/* With no evidence that a stream is an answer, one that has run for this long is a feed. */
#define ANSWER_AGE_MAX_NS 120000000000ULL

/* A service that sends for this long after its client's last bytes is not just replying. */
#define TRICKLE_NS 100000000
/* It takes this long if the client has sent as many segments, as one of HTTP/2 or TLS does. */
#define LONG_TRICKLE_NS 1000000000
#define EVENT_BYTES_MAX 1024
/* A pong with no payload, or with four bytes. Nearly all servers send one of those two pings. */
#define PONG_BYTES 6
#define LONG_PONG_BYTES 10
#define UPGRADE_BYTES_MIN 100

enum stream_verdict {
	STREAM_HOLDS = 1 << 0,
	STREAM_IS_IDLE_FEED = 1 << 1,
	STREAM_MAY_BE_PAUSING = 1 << 2,
	STREAM_PONG_HAS_LAPSED = 1 << 3,
	STREAM_IS_AT_REST = 1 << 4,
};

/*
 * A copy of what TCP knows of the socket at hand. The rules are global functions, so that the
 * verifier walks them once, and Linux 6.1 lets no such function take a pointer to a socket.
 */
struct {
	__u64 acked_bytes;
	__u64 received_bytes;
	__u32 unacked_bytes;
	__u32 unsent_bytes;
	__u32 last_heard_bytes;
	__u32 heard;
	__u32 spoke;
	__u32 segs_in;
	__u32 segs_out;
	__u32 bare_acks_out;
	__u32 port;
} tcp;

static __u64 since_ns(__u64 when_ns)
{
	return bpf_ktime_get_ns() - when_ns;
}

static __u64 later_of(__u64 left_ns, __u64 right_ns)
{
	return left_ns > right_ns ? left_ns : right_ns;
}

static __u64 stream_pause_ns(const struct conn *conn, const struct target_config *config)
{
	/* A client that asks again after a single message took that for its whole answer. */
	if (!config->draining || (conn->is_held_back && conn->pulse.news <= 1))
		return config->stream_gap_ns;
	return later_of(config->stream_gap_ns, STREAM_PAUSE_NS);
}

/* Events that are met half way may have carried data just before the drain. */
static bool stream_carries_data(const struct pending *pending, const struct conn *conn,
				const struct target_config *config)
{
	__u64 data_ns = conn->streamed_ns;

	if (pending->is_joined && !pending->is_duplex && config->draining)
		data_ns = later_of(data_ns, config->asked_ns);
	return tcp.unsent_bytes || since_ns(data_ns) < stream_pause_ns(conn, config) ||
	       (pending->is_answer && is_recent(data_ns, config));
}

/* A WebSocket's pongs renew TCP's timestamp, so that tells the age only of a one-way stream. */
static bool stream_is_young(const struct pending *pending, const struct conn *conn,
			    const struct target_config *config)
{
	if (since_ns(config->asked_ns) >= ANSWER_AGE_MAX_NS)
		return false;
	if (!pending->is_duplex)
		return jiffies_ago_ns(tcp.heard) < ANSWER_AGE_MAX_NS;
	return conn->pulse.asked_ns || conn->pulse.is_awaited || !presumption_limit_reached(config);
}

static bool stream_brings_news(const struct conn *conn, const struct target_config *config)
{
	const struct pulse *pulse = &conn->pulse;

	/* The first of a run of equal messages looked like news. */
	if (!pulse->news || (pulse->news == 1 && pulse->is_repeating))
		return false;
	return tcp.unsent_bytes || since_ns(pulse->news_ns) < stream_pause_ns(conn, config);
}

/* A message may need no answer, so the wait is short unless each earlier one has had its own. */
static bool websocket_is_awaited(const struct pending *pending, const struct conn *conn,
				 const struct target_config *config)
{
	if (conn->pulse.is_awaited || (pending->is_answer && pending->requests))
		return true;
	return (pending->requests || pending->responding) && is_recent(conn->streamed_ns, config) &&
	       !presumption_limit_reached(config);
}

static bool stream_is_awaited(const struct pending *pending, const struct conn *conn,
			      const struct target_config *config)
{
	if (pending->is_duplex)
		return websocket_is_awaited(pending, conn, config);
	/* A thread that feeds heartbeats to a client is not serving it. */
	return pending->is_joined && conn->spoke_ns == conn->streamed_ns &&
	       !conn->pulse.is_repeating && conn->unattended_samples >= UNATTENDED_SAMPLES_MIN &&
	       config->handlers && !presumption_limit_reached(config);
}

/* An answer to a POST is a reply like any other, until it has only heartbeats to send. */
static bool answer_goes_on(const struct conn *conn, const struct target_config *config)
{
	return conn->spoke_ns == conn->streamed_ns ||
	       (conn->pulse.news && is_recent(conn->streamed_ns, config));
}

static __always_inline bool stream_holds(const struct pending *pending, const struct conn *conn,
					 const struct target_config *config,
					 enum treatment treatment)
{
	__u64 now_ns = bpf_ktime_get_ns();
	bool is_in_time = now_ns < config->streams_until_ns, is_awaited;

	if (treatment == TREAT_STREAM)
		return is_in_time &&
		       (tcp.unsent_bytes || jiffies_ago_ns(tcp.heard) < config->stream_gap_ns ||
			jiffies_ago_ns(tcp.spoke) < config->stream_gap_ns);
	if (!is_in_time && config->limits_streams)
		return false;
	if (pending->is_answer && !pending->is_duplex && answer_goes_on(conn, config))
		return true;

	is_awaited = stream_is_awaited(pending, conn, config);
	if (is_in_time)
		return is_awaited || stream_carries_data(pending, conn, config);
	/* This is a guess, so it ends early enough for the drain not to time out. */
	return now_ns < config->silence_until_ns && stream_is_young(pending, conn, config) &&
	       (is_awaited || stream_brings_news(conn, config));
}

/* An answer may come in several messages, so it has ended only once the longest pause is over. */
static bool stream_is_at_rest(const struct pending *pending, const struct conn *conn)
{
	return pending->is_even && !conn->is_held_back && !tcp.unsent_bytes &&
	       since_ns(conn->streamed_ns) >= STREAM_PAUSE_NS;
}

/* A reply that is made of events holds like any other, unless it has only heartbeats to send. */
static bool reply_is_idle_feed(const struct pending *pending, const struct conn *conn,
			       const struct target_config *config)
{
	if (!pending->may_be_feed || !conn->pulse.is_beating)
		return false;
	return since_ns(later_of(conn->streamed_ns, config->asked_ns)) >=
		       stream_pause_ns(conn, config) ||
	       (!conn->pulse.news && bpf_ktime_get_ns() >= config->streams_until_ns);
}

/* Whether the service has been sending unasked. Before the attach, that is a guess. */
static bool service_trickles(const struct conn *conn)
{
	__u32 segs_out = tcp.segs_out, segs_in = tcp.segs_in;
	__s64 lag_ns = (__s32)(tcp.spoke - tcp.heard) * (__s64)jiffy_ns;

	if (!conn->guessed)
		return conn->resumed && !conn->pulse.has_ended;
	if (conn->pulse.follows_event)
		return true;
	if (tcp.acked_bytes > (__u64)segs_out * EVENT_BYTES_MAX)
		return false;
	return segs_out > 3ULL * segs_in ||
	       lag_ns >= (segs_out > segs_in ? TRICKLE_NS : LONG_TRICKLE_NS);
}

/* For a connection that no parser reads, such as a stream inside TLS or one in a pause. */
static bool stream_may_be_pausing(const struct conn *conn, const struct target_config *config)
{
	__u64 now_ns = bpf_ktime_get_ns();

	if (!config->conversation_ns || now_ns >= config->silence_until_ns ||
	    (config->limits_streams && now_ns >= config->streams_until_ns) ||
	    tcp.received_bytes > conn->answered_bytes)
		return false;
	return service_trickles(conn) && jiffies_ago_ns(tcp.spoke) < STREAM_PAUSE_NS &&
	       is_recent(conn->stepped_ns, config) && !presumption_limit_reached(config);
}

static bool last_word_is_pong_sized(const struct conn *conn)
{
	__u32 bytes = conn->answered_bytes ? tcp.received_bytes - conn->answered_bytes :
					     tcp.last_heard_bytes;

	return bytes == PONG_BYTES || bytes == LONG_PONG_BYTES;
}

/* An idle WebSocket from before the attach shows nothing but the size of its last pong. */
static bool pong_has_lapsed(const struct conn *conn, const struct target_config *config)
{
	return config->draining && conn->guessed && last_word_is_pong_sized(conn) &&
	       tcp.received_bytes >= UPGRADE_BYTES_MIN &&
	       bpf_ktime_get_ns() >= config->streams_until_ns;
}

/* Call this for each socket, before any of the functions below. */
static __always_inline void stream_look_at(struct conn *conn, struct tcp_sock *tp)
{
	const struct socket_owner *held = sock_owner((struct sock *)tp);

	/* The sign is kept, since the thread may go on to send other things. */
	if (held && held->last.recall == RECALL_EVENT)
		conn->pulse.follows_event = true;
	tcp.acked_bytes = tp->bytes_acked;
	tcp.received_bytes = tp->bytes_received;
	tcp.unacked_bytes = tp->snd_nxt - tp->snd_una;
	tcp.unsent_bytes = tp->write_seq - tp->snd_nxt;
	tcp.last_heard_bytes = tcp_last_heard_bytes(tp);
	tcp.heard = tcp_heard(tp);
	tcp.spoke = tp->lsndtime;
	tcp.segs_in = tp->data_segs_in;
	tcp.segs_out = tp->data_segs_out;
	tcp.bare_acks_out = tp->segs_out - tp->data_segs_out;
	tcp.port = tcp_port(tp);
}

/* Returns a set of enum stream_verdict. */
__noinline int stream_judge(const struct pending *pending, const struct conn *conn,
			    const struct target_config *config, __u32 treatment)
{
	if (!pending || !conn || !config)
		return 0;
	if (pending->streaming && stream_holds(pending, conn, config, treatment))
		return STREAM_HOLDS;
	if (pending->streaming)
		return stream_is_at_rest(pending, conn) ? STREAM_IS_AT_REST : 0;
	if (reply_is_idle_feed(pending, conn, config))
		return STREAM_IS_IDLE_FEED;
	if (pong_has_lapsed(conn, config))
		return STREAM_PONG_HAS_LAPSED;
	return stream_may_be_pausing(conn, config) ? STREAM_MAY_BE_PAUSING : 0;
}

/* For an opaque connection. A WebSocket may first be known by a ping, which hides its past. */
__noinline int stream_note_past(struct conn *conn, bool has_request)
{
	if (!conn)
		return 0;
	conn->pulse.is_awaited = has_request && !last_word_is_pong_sized(conn);
	if (conn->guessed && conn->answered_bytes && service_trickles(conn))
		conn->streamed_ns = bpf_ktime_get_ns() - jiffies_ago_ns(tcp.spoke);
	return 0;
}

/* A WebSocket whose next message is held back gets its close frame before the drain ends. */
__noinline int websocket_awaits_close(struct conn *conn, const struct target_config *config,
				      const struct summary *summary, __u32 work_kind)
{
	__u64 now_ns = bpf_ktime_get_ns();

	if (!conn || !config || !summary)
		return false;
	conn->pulse.is_due = conn->pulse.is_websocket && conn->is_held_back &&
			     summary->may_let_go && work_kind == WORK_KINDS &&
			     websockets_are_let_go(config, now_ns);
	return conn->pulse.is_due && now_ns < config->streams_until_ns &&
	       now_ns < config->silence_until_ns;
}
