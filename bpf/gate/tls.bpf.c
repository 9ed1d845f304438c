// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Tells clients inside TLS to leave. The probe fires as a library is about to encrypt a record, and
 * edits the library's own copy of the plaintext. The service's buffer is never written, and the
 * edit is whole before the thread goes on, so an agent that dies has nothing to undo.
 *
 * Any lockdown refuses a program that writes to a process. The agent then loads `edit_traced` in
 * the place of `edit`, and a tracer makes the write.
 */
#define SOURCE_PLAINTEXT

#include "gate/tls/announce.h"
#include "gate/tls/tracer.h"
#include "maps.h"
#include "source/tls/registers.h"
#include "source/tls/session.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

#define WORKSPACES 16
/* Go's tls.Conn is smaller, and the fields that are passed to Seal lie in its second half. */
#define GO_CONN_BYTES_MAX 1024
/* No architecture has smaller pages. */
#define PAGE_BYTES 4096
#define PAGED_IN_MAX 64

/* A probe may be preempted by another on the same CPU, so a workspace has to be claimed. */
struct workspace {
	__u32 is_taken;
	struct record record;
	struct tls_patch patch;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, WORKSPACES);
	__type(key, __u32);
	__type(value, struct workspace);
} tls_workspaces SEC(".maps");

struct go_slice {
	__u64 data;
	__u64 length;
	__u64 capacity;
};

/* Seal(out, nonce, plaintext, additionalData []byte) */
struct seal_arguments {
	struct go_slice out;
	__u64 nonce;
	struct go_slice plaintext;
	__u64 additional_data;
	__u64 plaintext_address; /* of that argument; 0 if it is in registers */
};

#if defined(__TARGET_ARCH_x86)

/* The nine registers run out, so the last two slices follow the return address. */
static __always_inline bool seal_arguments_read(struct seal_arguments *found,
						const struct pt_regs *regs)
{
	found->out = (struct go_slice){ regs->bx, regs->cx, regs->di };
	found->nonce = regs->si;
	found->plaintext_address = regs->sp + RETURN_POPS_BYTES;
	return memory_read(&found->plaintext, found->plaintext_address,
			   sizeof(found->plaintext) + sizeof(found->additional_data));
}

#elif defined(__TARGET_ARCH_arm64)

static __always_inline bool seal_arguments_read(struct seal_arguments *found, const source_t *regs)
{
	const __u64 *x = regs->regs;

	found->out = (struct go_slice){ x[1], x[2], x[3] };
	found->nonce = x[4];
	found->plaintext = (struct go_slice){ x[7], x[8], x[9] };
	found->additional_data = x[10];
	return true;
}

#endif

/*
 * A goroutine may change threads after Write has begun, and find an older write noted there. But
 * either the nonce or the additional data is a field of the connection, which identifies it.
 */
static __always_inline bool go_sealing_read(struct sealing *sealing, const source_t *regs,
					    const struct tls_call *write)
{
	struct seal_arguments found = {};

	if (write->goroutine != registers_of(regs).goroutine || !seal_arguments_read(&found, regs))
		return false;
	sealing->header = found.out.data;
	sealing->output = found.out.data + found.out.length;
	sealing->output_bytes = found.out.capacity - found.out.length;
	sealing->input = found.plaintext.data;
	sealing->input_bytes = found.plaintext.length;
	sealing->input_argument = found.plaintext_address;
	return found.nonce - write->key.object < GO_CONN_BYTES_MAX ||
	       found.additional_data - write->key.object < GO_CONN_BYTES_MAX;
}

/* EVP_CipherUpdate(context, out, &out_bytes, in, bytes), and EVP_Cipher(context, out, in, bytes) */
static __always_inline bool openssl_sealing_read(struct sealing *sealing, const source_t *regs,
						 const struct tls_call *write, bool is_update)
{
	struct registers found = registers_of(regs);

	sealing->context = found.c[0];
	sealing->output = found.c[1];
	sealing->header = sealing->output - TLS_RECORD_HEADER_BYTES;
	sealing->input = is_update ? found.c[3] : found.c[2];
	sealing->input_bytes = (__u32)(is_update ? found.c[4] : found.c[3]);
	/* With no output, the call only takes in the record's header as additional data. */
	return write->stack && sealing->context && sealing->output;
}

/* False unless the call encrypts a record of application data, inside the thread's write. */
__noinline int sealing_read(source_t *regs, struct sealing *sealing, const struct tls_call *write)
{
	enum tls_point point = (__u32)bpf_get_attach_cookie(regs);

	if (!sealing || !write)
		return false;
	sealing->source = write->buffer;
	sealing->source_bytes = write->bytes;
	if (point == TLS_POINT_GO_SEAL ?
		    !go_sealing_read(sealing, regs, write) :
		    !openssl_sealing_read(sealing, regs, write, point == TLS_POINT_CIPHER_UPDATE))
		return false;
	return sealing_has_data_header(sealing);
}

/* A session with no socket yet was parsed on the guess that it is a server's. */
static __always_inline bool session_announces(const struct tls_session *session,
					      const struct tls_call *write)
{
	const struct target_config *config = target_config(session->target);
	__u64 end = write->offset + write->bytes;

	if (!config || !config->announces || !config->announces_in_tls || !session->cookie ||
	    !session->is_server || !session->parser.depth)
		return false;
	return write->goroutine ? end == session->offered_bytes : end <= session->offered_bytes;
}

struct store {
	struct record *record;
	const struct sealing *sealing;
	enum unannounced obstacle;
};

static long store_locked(struct task_struct *task, void *mapping, struct store *store)
{
	(void)task;
	(void)mapping;
	store->obstacle = library_store(store->record, store->sealing);
	return 0;
}

/*
 * A fork() in another thread takes the right to write from every page, and could do so between two
 * bytes of an edit. It cannot while bpf_find_vma() holds the lock on the address space.
 */
static __always_inline void record_edit(struct record *record, const struct sealing *sealing,
					struct parser *parser)
{
	struct store store = { record, sealing, UNANNOUNCED_FAULT };

	if (!announce_prepare(record, sealing, parser))
		return;
	bpf_find_vma(bpf_get_current_task_btf(), sealing->output, store_locked, &store, 0);
	announce_finish(parser, store.obstacle);
}

/* The tracer reports on a patch that it gets, and until then the client counts as not told. */
static __always_inline void record_post(struct workspace *workspace, const struct sealing *sealing,
					struct parser *parser, __u32 signal)
{
	enum unannounced obstacle;

	if (!announce_prepare(&workspace->record, sealing, parser))
		return;
	obstacle = patch_fill(&workspace->patch, &workspace->record, sealing);
	announce_finish(parser, obstacle ?: UNANNOUNCED_UNTRACED);
	if (!obstacle)
		patch_send(&workspace->patch, signal);
}

static __always_inline int edit_run(source_t *regs, bool has_tracer)
{
	const struct tls_thread *thread = tls_thread_find();
	__u32 slot = bpf_get_smp_processor_id() % WORKSPACES;
	struct sealing sealing = {};
	struct workspace *workspace;
	struct tls_session *session;
	bool is_go = (__u32)bpf_get_attach_cookie(regs) == TLS_POINT_GO_SEAL;
	/* OpenSSL decrypts a request here too, so the thread can be traced before it replies. */
	__u32 signal = has_tracer && thread ? stopping_signal(is_go) : 0;

	/* A probe that is on its way out would count the record a second time. */
	if (!thread || bpf_get_attach_cookie(regs) >> 32 < thread->generation ||
	    !sealing_read(regs, &sealing, &thread->write))
		return 0;
	session = tls_session_find(&thread->write.key);
	if (!session || !session_announces(session, &thread->write) ||
	    !sealing_begin(&session->parser, &sealing, thread->write.offset))
		return 0;
	if (has_tracer && !signal) {
		sealing_abandon(&session->parser, &sealing, UNANNOUNCED_UNTRACED);
		return 0;
	}

	workspace = bpf_map_lookup_elem(&tls_workspaces, &slot);
	if (!workspace || __sync_lock_test_and_set(&workspace->is_taken, true)) {
		sealing_abandon(&session->parser, &sealing, UNANNOUNCED_FAULT);
		return 0;
	}
	if (has_tracer) {
		*(struct tls_key *)workspace->patch.session = thread->write.key;
		workspace->patch.probe_pc = registers_of(regs).pc;
		record_post(workspace, &sealing, &session->parser, signal);
	} else {
		record_edit(&workspace->record, &sealing, &session->parser);
	}
	__sync_lock_test_and_set(&workspace->is_taken, false);
	return 0;
}

SEC("uprobe")
int edit(source_t *regs)
{
	return edit_run(regs, false);
}

SEC("uprobe")
int edit_traced(source_t *regs)
{
	return edit_run(regs, true);
}

/* Reads a byte of each page. */
static __noinline void buffer_touch(__u64 at, __u64 bytes)
{
	__u8 byte;

	for (int page = 0; page < PAGED_IN_MAX && bytes; page++) {
		__u64 step = bytes_within(bytes, PAGE_BYTES - at % PAGE_BYTES);

		bpf_copy_from_user(&byte, sizeof(byte), (void *)at);
		at += step;
		bytes -= step;
	}
}

/*
 * An edit is planned by the parser, which cannot read a page that is not in memory, such as one of
 * a file that has just been mapped. Only a program that may sleep can take the fault, and that kind
 * cannot reach a parser by a tail call. So this one runs first at each write, and takes the faults
 * that the library is about to take.
 */
SEC("uprobe.s")
int page_in(source_t *regs)
{
	enum tls_point point = (__u32)bpf_get_attach_cookie(regs);
	struct registers found = registers_of(regs);

	if (point == TLS_POINT_GO_WRITE)
		buffer_touch(found.go[1], found.go[2]);
	else if (point == TLS_POINT_WRITE_EX)
		buffer_touch(found.c[1], found.c[2]);
	else if ((int)found.c[2] > 0)
		buffer_touch(found.c[1], (__u32)found.c[2]);
	return 0;
}
