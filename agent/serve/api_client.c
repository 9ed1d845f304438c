// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "serve/api_client.h"

#include <event2/buffer.h>
#include <event2/bufferevent_ssl.h>
#include <event2/dns.h>
#include <event2/http.h>
#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <string.h>

#include "base/auto.h"
#include "base/json.h"
#include "base/timer.h"
#include "sys/pseudofile.h"

#define POST_PATIENCE_NS (10 * SECOND_NS)
#define POSTS_MAX 128
#define TOKEN_BYTES_MAX 16384
#define REPLY_BYTES_MAX 65536

struct api_client {
	struct event_base *loop;
	struct evdns_base *dns;
	SSL_CTX *tls;
	const char *host;
	uint16_t port;
	char *token_path;
	struct VECTOR(struct post *) posts;
	api_failure_handler *on_failure;
	void *context;
};

struct post {
	struct api_client *client;
	struct evhttp_connection *connection;
	SSL *session; /* the connection owns it */
	struct event *over; /* at the deadline, or once evhttp has returned from on_reply() */
	struct string failure;
};

static void post_free(struct post *post)
{
	vector_each(each, &post->client->posts)
		if (*each == post)
			vector_remove(&post->client->posts, each);
	evhttp_connection_free(post->connection);
	event_free(post->over);
	free(post);
}

static void on_over(int fd, short what, void *context)
{
	struct post *post = context;

	(void)fd;
	(void)what;
	if (*post->failure.text)
		post->client->on_failure(post->client->context, post->failure.text);
	post_free(post);
}

static struct string refusal_string(struct evhttp_request *reply)
{
	struct evbuffer *body = evhttp_request_get_input_buffer(reply);
	AUTO_JSON struct json_object *status = NULL;

	evbuffer_add(body, "", 1);
	status = json_tokener_parse((char *)evbuffer_pullup(body, -1));
	return string_format("the API server answered %d: %s",
			     evhttp_request_get_response_code(reply),
			     json_text(status, "message") ?: "it gave no reason");
}

static void on_reply(struct evhttp_request *reply, void *context)
{
	int status = reply ? evhttp_request_get_response_code(reply) : 0;
	struct post *post = context;
	long verdict = SSL_get_verify_result(post->session);

	if (status / 100 == 2)
		post->failure = (struct string){};
	else if (status)
		post->failure = refusal_string(reply);
	else if (verdict != X509_V_OK)
		post->failure = string_format("the API server's certificate is not trusted: %s",
					      X509_verify_cert_error_string(verdict));
	timer_set(post->over, 0);
}

static struct post *post_new(struct api_client *client)
{
	struct post *post = NEW(struct post);
	SSL *session = must(SSL_new(client->tls));
	struct bufferevent *stream = must(bufferevent_openssl_socket_new(
		client->loop, -1, session, BUFFEREVENT_SSL_CONNECTING,
		BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS));

	SSL_set1_host(session, client->host);
	*post = (struct post){
		.client = client,
		.connection = must(evhttp_connection_base_bufferevent_new(
			client->loop, client->dns, stream, client->host, client->port)),
		.session = session,
		.over = must(evtimer_new(client->loop, on_over, post)),
		.failure = string_format("the API server at %s does not answer", client->host),
	};
	evhttp_connection_set_max_headers_size(post->connection, REPLY_BYTES_MAX);
	evhttp_connection_set_max_body_size(post->connection, REPLY_BYTES_MAX);
	timer_set(post->over, clock_now_ns() + POST_PATIENCE_NS);
	vector_append(&client->posts, post);
	return post;
}

/* The kubelet replaces the token before it expires, so it is read for each post. */
static int authorization_read(const struct api_client *client, char header[TOKEN_BYTES_MAX])
{
	char *token = stpcpy(header, "Bearer ");
	int err = pseudofile_read(AT_FDCWD, client->token_path, token,
				  TOKEN_BYTES_MAX - (token - header));

	token[strcspn(token, "\r\n")] = '\0';
	return err ? fail(err, "cannot read %s: %s", client->token_path, strerror(-err)) : 0;
}

void api_client_post(struct api_client *client, const char *path, const char *json)
{
	const char *host_form = strchr(client->host, ':') ? "[" : "";
	char authorization[TOKEN_BYTES_MAX];
	struct evhttp_request *request;
	struct evkeyvalq *headers;
	struct post *post;
	int err = client->posts.count < POSTS_MAX ?
			  authorization_read(client, authorization) :
			  fail(-EBUSY, "%d other Events are already waiting for the API server",
			       POSTS_MAX);

	if (err) {
		client->on_failure(client->context, failure_text());
		return;
	}
	post = post_new(client);
	request = must(evhttp_request_new(on_reply, post));
	headers = evhttp_request_get_output_headers(request);
	evhttp_add_header(
		headers, "Host",
		string_format("%s%s%s", host_form, client->host, *host_form ? "]" : "").text);
	evhttp_add_header(headers, "Authorization", authorization);
	evhttp_add_header(headers, "Content-Type", "application/json");
	evhttp_add_header(headers, "User-Agent", "ebbtide/" EBBTIDE_VERSION);
	evbuffer_add(evhttp_request_get_output_buffer(request), json, strlen(json));
	evhttp_make_request(post->connection, request, EVHTTP_REQ_POST, path);
}

int api_client_open(struct api_client **opened, struct event_base *loop, const char *credentials,
		    api_failure_handler *on_failure, void *context)
{
	AUTO(api_client_close) struct api_client *client = NEW(struct api_client);
	AUTO_FREE char *authority = path_join(credentials, "ca.crt");
	char authorization[TOKEN_BYTES_MAX];
	unsigned long long port;

	*client = (struct api_client){ .loop = loop,
				       .host = getenv("KUBERNETES_SERVICE_HOST"),
				       .token_path = path_join(credentials, "token"),
				       .on_failure = on_failure,
				       .context = context };
	if (!client->host ||
	    !text_to_number(getenv("KUBERNETES_SERVICE_PORT") ?: "", UINT16_MAX, &port))
		return fail(-EINVAL, "--pod-events needs KUBERNETES_SERVICE_HOST and "
				     "KUBERNETES_SERVICE_PORT, which Kubernetes sets in a pod: run "
				     "the agent in one, or set both");
	client->port = port;
	OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, NULL);
	client->tls = must(SSL_CTX_new(TLS_client_method()));
	SSL_CTX_set_verify(client->tls, SSL_VERIFY_PEER, NULL);
	if (!SSL_CTX_load_verify_file(client->tls, authority))
		return fail(-EINVAL, "--pod-events cannot read a certificate from %s", authority);
	if (authorization_read(client, authorization))
		return -EINVAL;
	client->dns = must(evdns_base_new(loop, EVDNS_BASE_DISABLE_WHEN_INACTIVE));
	evdns_base_resolv_conf_parse(client->dns, DNS_OPTIONS_ALL, "/etc/resolv.conf");
	*opened = client;
	client = NULL;
	return 0;
}

void api_client_close(struct api_client **closing)
{
	struct api_client *client = *closing;

	if (!client)
		return;
	for (size_t i = client->posts.count; i--;)
		post_free(client->posts.items[i]);
	vector_free(&client->posts);
	if (client->dns)
		evdns_base_free(client->dns, false);
	SSL_CTX_free(client->tls);
	free(client->token_path);
	free(client);
	*closing = NULL;
}

size_t api_client_pending(const struct api_client *client)
{
	return client ? client->posts.count : 0;
}
