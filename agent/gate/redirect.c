// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "gate/redirect.h"

#include <bpf/bpf.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>

#include "abi/redirect.h"
#include "base/auto.h"
#include "base/log.h"
#include "sys/diag.h"
#include "sys/netns.h"
#include "sys/rights.h"

#include "redirect.skel.h"

/*
 * A listener needs a port and an address. IANA reserves this port, so no program uses it, and no
 * host has RFC 7600's dummy address, so only redirected connections arrive.
 */
#define UNUSED_PORT 49151
#define UNUSED_ADDRESS 0xc0000008

/* The links hold the programs and their maps. libbpf's own copy would cost each pod more than they
 * do. */
struct redirect {
	struct VECTOR(int) links;
};

static int listener_bind(int fd, int family, uint16_t port)
{
	struct endpoint at = endpoint_v4(htonl(UNUSED_ADDRESS), port);
	struct sockaddr_in v4 = { AF_INET, htons(port), { at.addr[3] }, {} };
	struct sockaddr_in6 v6 = { .sin6_family = AF_INET6, .sin6_port = htons(port) };

	memcpy(&v6.sin6_addr, at.addr, sizeof(at.addr));
	return family == AF_INET ? bind(fd, &v4, sizeof(v4)) : bind(fd, &v6, sizeof(v6));
}

static int option_set(int fd, int level, int name, int value)
{
	return setsockopt(fd, level, name, &value, sizeof(value));
}

static int listener_open(int family)
{
	AUTO_CLOSE int fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0 || (family == AF_INET6 && option_set(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0)) ||
	    option_set(fd, IPPROTO_IP, IP_FREEBIND, 1))
		return -1;
	/* During an upgrade, two agents share the port. */
	if (option_set(fd, SOL_SOCKET, SO_REUSEPORT, 1))
		return -1;
	if (listener_bind(fd, family, UNUSED_PORT) && listener_bind(fd, family, 0))
		return -1;
	/*
	 * An accepted socket has HOOK_PORT as its port. These options keep it from blocking the
	 * pod's bind() and from lingering after the close.
	 */
	if (option_set(fd, SOL_SOCKET, SO_REUSEADDR, 1) || option_set(fd, SOL_TCP, TCP_LINGER2, -1))
		return -1;
	return listen(fd, SOMAXCONN) ? -1 : fd_take(&fd);
}

static int link_add(struct redirect *redirect, const struct bpf_program *program, int target_fd)
{
	int fd = bpf_link_create(bpf_program__fd(program), target_fd,
				 bpf_program__expected_attach_type(program), NULL);

	if (fd < 0)
		return fd;
	vector_append(&redirect->links, fd);
	return 0;
}

static int pod_binds_track(struct redirect *redirect, const struct redirect_bpf *bpf,
			   const struct cgroup *pod)
{
	int err = link_add(redirect, bpf->progs.claim_end, pod->dir_fd);

	err = err ?: link_add(redirect, bpf->progs.claim_v4, pod->dir_fd);
	return err ?: link_add(redirect, bpf->progs.claim_v6, pod->dir_fd);
}

/* Records the listeners that the pod had on HOOK_PORT before the programs were attached. */
static int pod_binds_recover(const struct redirect_bpf *bpf, int netns_fd)
{
	AUTO(listeners_free) struct listeners listening = {};
	AUTO_CLOSE int diag = diag_open(netns_fd);
	int err;

	if (diag < 0)
		return diag;
	err = diag_list_listeners(diag, &listening);
	if (err)
		return fail(err, "cannot list the pod's listeners: %s. Load the tcp_diag module.",
			    strerror(-err));
	vector_each(listener, &listening)
		if (listener->found.at.port == HOOK_PORT)
			bpf_map_update_elem(bpf_map__fd(bpf->maps.claims),
					    &listener->found.ref.cookie, &(__u32){ 0 }, BPF_ANY);
	return 0;
}

static int redirect_attach(struct redirect *redirect, const struct redirect_bpf *bpf, int netns_fd,
			   int listener)
{
	int err = bpf_map_update_elem(bpf_map__fd(bpf->maps.listener), &(__u32){ 0 },
				      &(__u64){ listener }, BPF_ANY);

	err = err ?: link_add(redirect, bpf->progs.redirect_hook, netns_fd);
	return err ? rights_explain_bpf(err, "redirect the hook's port") : 0;
}

static int redirect_load(struct redirect_bpf *bpf, const struct cgroup *pod,
			 const struct rules *outsiders)
{
	bpf->bss->pod = pod->id;
	bpf->bss->caller_count = outsiders->peer_count;
	memcpy(bpf->bss->callers, outsiders->peers, sizeof(outsiders->peers));
	return redirect_bpf__load(bpf);
}

static void skeleton_destroy(struct redirect_bpf **bpf)
{
	redirect_bpf__destroy(*bpf);
}

int redirect_open(struct redirect **opened, const struct cgroup *pod, int netns_fd,
		  const struct hook_callers *callers)
{
	AUTO(skeleton_destroy) struct redirect_bpf *bpf = redirect_bpf__open();
	AUTO(redirect_close) struct redirect *redirect = NEW(struct redirect);
	AUTO_CLOSE int listener = -1;
	int err = bpf ? bpf_map__reuse_fd(bpf->maps.node_addresses, callers->node.map_fd) : -ENOMEM;

	err = err ?: bpf_map__reuse_fd(bpf->maps.refusals, refusals_map_fd(callers->refusals));
	err = err ?: redirect_load(bpf, pod, &callers->outsiders);
	err = err ?: pod_binds_track(redirect, bpf, pod);
	if (err)
		return rights_explain_bpf(err, "attach to the pod");

	listener = netns_call(netns_fd, listener_open, AF_INET6);
	if (listener < 0)
		listener = netns_call(netns_fd, listener_open, AF_INET);
	if (listener < 0)
		return listener;
	err = pod_binds_recover(bpf, netns_fd) ?:
						 redirect_attach(redirect, bpf, netns_fd, listener);
	if (err)
		return err;
	*opened = redirect;
	redirect = NULL;
	return fd_take(&listener);
}

void redirect_close(struct redirect **closing)
{
	struct redirect *redirect = *closing;

	if (!redirect)
		return;
	/* The redirect was attached last and goes first, or it would go on blind to the pod's
	 * binds. */
	for (size_t i = redirect->links.count; i--;)
		close(redirect->links.items[i]);
	vector_free(&redirect->links);
	free(redirect);
	*closing = NULL;
}
