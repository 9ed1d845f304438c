// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "unit.h"

#include "elf_sample.h"

#define OPENSSL_SITES "read@0 read_ex@1 write@2 write_ex@3 update@4 cipher@5"
#define AMD64_SITES "end@0+18 end@0+24 go_write@1+6 seal@2+6"
#define ARM64_SITES "end@0+28 end@0+40 go_write@1+12 seal@2+12"
#define TERABYTE (1ULL << 40)

static struct sample s;
static struct tls_library library;

/* "read@0 end@2+18": each site's point, function and offset in that function. */
static const char *sites_text(void)
{
	static const char *const points[TLS_POINTS] = {
		[TLS_POINT_READ] = "read",
		[TLS_POINT_READ_EX] = "read_ex",
		[TLS_POINT_WRITE] = "write",
		[TLS_POINT_WRITE_EX] = "write_ex",
		[TLS_POINT_GO_READ_END] = "end",
		[TLS_POINT_GO_WRITE] = "go_write",
		[TLS_POINT_CIPHER_UPDATE] = "update",
		[TLS_POINT_CIPHER] = "cipher",
		[TLS_POINT_GO_SEAL] = "seal",
	};
	static char text[512];
	char *at = text;

	*at = '\0';
	for (unsigned int i = 0; i < library.site_count; i++) {
		int offset = library.sites[i].offset - AT(code);

		at += sprintf(at, "%s%s@%d", i ? " " : "", points[library.sites[i].point],
			      offset / FUNCTION_BYTES);
		if (offset % FUNCTION_BYTES)
			at += sprintf(at, "+%d", offset % FUNCTION_BYTES);
	}
	return text;
}

/* The file is the sample, cut short or followed by a hole. Returns the work that it took. */
static uint64_t inspect_sized(uint64_t bytes)
{
	AUTO_CLOSE int fd = file_of(&s, sizeof(s));

	assert_int_equal(ftruncate(fd, bytes), 0);
	return library_inspect(&library, fd,
			       s.header.e_machine == EM_AARCH64 ? EM_AARCH64 : EM_X86_64);
}

#define assert_found(its_kind, sites)                              \
	do {                                                       \
		inspect_sized(sizeof(s));                          \
		assert_string_equal(library.unreadable ?: "", ""); \
		assert_int_equal(library.kind, its_kind);          \
		assert_string_equal(sites_text(), sites);          \
	} while (0)

#define assert_refused(bytes, its_kind, reason)                                \
	do {                                                                   \
		inspect_sized(bytes);                                          \
		if (!strstr(library.unreadable ?: "", reason))                 \
			assert_string_equal(library.unreadable ?: "", reason); \
		assert_int_equal(library.kind, its_kind);                      \
		assert_int_equal(library.site_count, 0);                       \
		assert_non_null(library.uneditable);                           \
	} while (0)

#define assert_unreadable(its_kind, reason) assert_refused(sizeof(s), its_kind, reason)

TEST(openssl_is_found_by_either_symbol_table_or_with_no_sections)
{
	sample_openssl(&s);
	assert_found(TLS_KIND_OPENSSL, OPENSSL_SITES);
	assert_string_equal(library.version, "3.5.1");
	assert_null(library.uneditable);
	s.sections[SECTION_SYMBOLS].sh_type = SHT_SYMTAB;
	assert_found(TLS_KIND_OPENSSL, OPENSSL_SITES);
	s.header.e_shnum = 0;
	assert_found(TLS_KIND_OPENSSL, OPENSSL_SITES);
}

TEST(libssl_and_libcrypto_each_give_their_own_sites)
{
	sample_init(&s, NATIVE_MACHINE);
	sample_define(&s, "SSL_read", 0);
	sample_define(&s, "SSL_write", 1);
	sample_define(&s, "SSL_write_ex2", 2);
	assert_found(TLS_KIND_OPENSSL, "read@0 write@1");
	assert_contains(library.uneditable, "EVP_CipherUpdate");
	sample_import(&s, "EVP_CipherUpdate");
	string_add(s.names, "OPENSSL_1_1_0");
	assert_found(TLS_KIND_OPENSSL, "read@0 write@1");
	assert_null(library.uneditable);
	assert_string_equal(library.version, "1.1");

	sample_init(&s, NATIVE_MACHINE);
	sample_define(&s, "EVP_CipherUpdate", 0);
	assert_found(TLS_KIND_OPENSSL, "update@0");
}

TEST(only_a_defined_function_in_the_code_takes_a_probe)
{
	sample_init(&s, NATIVE_MACHINE);
	sample_import(&s, "SSL_read")->st_value = address_of(CODE_AT(0));
	sample_define(&s, "SSL_read_ex", 1)->st_info = ELF64_ST_INFO(STB_GLOBAL, STT_GNU_IFUNC);
	sample_define(&s, "SSL_write", 2)->st_value = address_of(AT(constants));
	sample_define(&s, "SSL_write_ex", 3)->st_size = -1;
	sample_define(&s, "_cffi_f_SSL_read", 4);
	sample_define(&s, "wolfSSL_write", 5);
	sample_define(&s, "SSL_read.cold", 6);
	assert_found(TLS_KIND_NONE, "");

	sample_define(&s, "SSL_write", 7);
	assert_unreadable(TLS_KIND_OPENSSL, "only one of");
}

TEST(an_address_is_given_once_and_a_name_may_be_the_tail_of_another)
{
	sample_init(&s, NATIVE_MACHINE);
	sample_define(&s, "SSL_read", 0);
	sample_define(&s, "SSL_read", 0);
	sample_define(&s, "wrap_SSL_write", 1)->st_name += strlen("wrap_");
	assert_found(TLS_KIND_OPENSSL, "read@0 write@1");
}

TEST(a_name_is_found_wherever_it_meets_the_edge_of_a_view)
{
	static const char names[] = "\0SSL_read\0SSL_write";

	for (size_t start = READER_VIEW_BYTES - sizeof(names); start <= READER_VIEW_BYTES;
	     start++) {
		AUTO_FREE char *file = malloc(sizeof(s) + start + sizeof(names));
		AUTO_CLOSE int fd = -1;

		sample_init(&s, NATIVE_MACHINE);
		sample_define(&s, "a", 0)->st_name = start + 1;
		sample_define(&s, "b", 1)->st_name = start + 10;
		s.sections[SECTION_NAMES].sh_offset = sizeof(s);
		s.sections[SECTION_NAMES].sh_size = start + sizeof(names);
		memcpy(memset(mempcpy(file, &s, sizeof(s)), 'x', start) + start, names,
		       sizeof(names));
		fd = file_of(file, sizeof(s) + start + sizeof(names));
		tls_library_inspect(&library, fd);
		assert_string_equal(sites_text(), "read@0 write@1");
	}
}

TEST(the_forks_of_openssl_are_read_by_their_plain_functions_and_never_edited)
{
	sample_openssl(&s);
	sample_import(&s, "CRYPTO_BUFFER_free");
	assert_found(TLS_KIND_BORINGSSL, "read@0 write@2");
	assert_contains(library.uneditable, "own buffer");

	sample_openssl(&s);
	strcpy(s.constants, "boringssl/ssl/ssl_lib.cc");
	memset(s.constants + 25, 0, 64);
	assert_found(TLS_KIND_BORINGSSL, "read@0 write@2");

	sample_openssl(&s);
	sample_define(&s, "SSL_library_init", 6);
	assert_found(TLS_KIND_OPENSSL, "read@0 write@2");
	assert_contains(library.uneditable, "LibreSSL");

	sample_init(&s, NATIVE_MACHINE);
	sample_define(&s, "aws_lc_0_30_0_SSL_read", 0);
	sample_define(&s, "aws_lc_0_30_0_SSL_write", 1);
	sample_define(&s, "aws_lc_0_30_0_CRYPTO_BUFFER_free", 2);
	sample_define(&s, "binding_SSL_write", 3);
	assert_found(TLS_KIND_BORINGSSL, "read@0 write@1");
}

TEST(a_library_that_takes_no_probes_is_named)
{
	static const struct {
		const char *symbol, *constant;
		enum tls_kind kind;
		const char *reason, *version;
	} cases[] = {
		{ "JVM_FindLoadedClass", "", TLS_KIND_JAVA, "compiled as it runs", "" },
		{ "gnutls_record_recv", "", TLS_KIND_GNUTLS, "no probes", "" },
		{ "SSL_ImportFD", "", TLS_KIND_NSS, "no probes", "" },
		{ "main", "/rustls-0.23.5/src/conn.rs/rustls-pemfile-2.1", TLS_KIND_RUSTLS,
		  "no stable", "0.23.5" },
		{ "main", "src/ssl/ssl_lib.cc", TLS_KIND_BORINGSSL, "stripped", "" },
		{ "main", "ssl/ssl_lib.c OpenSSL 1.1.1w  11 Sep 2023", TLS_KIND_OPENSSL, "stripped",
		  "1.1.1w" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		sample_init(&s, NATIVE_MACHINE);
		sample_import(&s, cases[i].symbol);
		assert_found(TLS_KIND_NONE, "");
		sample_define(&s, cases[i].symbol, 0);
		strcpy(s.constants, cases[i].constant);
		assert_unreadable(cases[i].kind, cases[i].reason);
		assert_string_equal(library.version, cases[i].version);
	}
}

TEST(a_grpc_server_is_told_from_a_client)
{
	static const char *const constants[] = { "grpc.http2.max_ping_strikes",
						 "/tonic-0.12.3/src/transport/server/mod.rs",
						 "/tonic-0.12.3/src/client/grpc.rs" };
	static const char *const functions[] = { "google.golang.org/grpc.NewServer",
						 "a/vendor/google.golang.org/grpc.NewServer",
						 "google.golang.org/grpc.(*Server).Serve" };

	for (size_t i = 0; i < 3; i++) {
		sample_init(&s, NATIVE_MACHINE);
		strcpy(s.constants, constants[i]);
		assert_found(TLS_KIND_NONE, "");
		assert_int_equal(library.serves_grpc, i < 2);
		sample_go(&s, EM_X86_64, 22, functions[i]);
		assert_found(TLS_KIND_GO, AMD64_SITES);
		assert_int_equal(library.serves_grpc, i < 2);
	}
}

TEST(go_is_found_in_each_form_of_its_table_however_it_was_linked)
{
	for (int minor = 17; minor <= 20; minor++) {
		sample_go(&s, EM_X86_64, minor, "main.main");
		assert_found(TLS_KIND_GO, AMD64_SITES);
		assert_null(library.uneditable);
		sample_relocate(&s);
		assert_found(TLS_KIND_GO, AMD64_SITES);
		s.header.e_shnum = 0;
		assert_found(TLS_KIND_GO, AMD64_SITES);
	}
	assert_string_equal(library.version, "1.20.3");

	sample_go(&s, EM_AARCH64, 26, "main.main");
	assert_found(TLS_KIND_GO, ARM64_SITES);
	/* stp x0, x1, [sp, #40]; nop */
	memcpy(s.code[GO_READ] + 16, (uint32_t[]){ 0xa90287e0, 0xd503201f }, 8);
	assert_found(TLS_KIND_GO, ARM64_SITES);
}

TEST(go_takes_no_probe_where_its_table_and_its_code_disagree)
{
	static const struct {
		size_t offset;
		uint8_t byte;
	} changes[] = {
		{ AT(code[GO_READ][11]), 0x20 }, /* the receiver is spilled elsewhere */
		{ AT(code[GO_READ][16]), 0x20 }, /* so is the buffer */
		{ AT(code[GO_READ][18]), 0xe9 }, /* it leaves by a jump */
		{ AT(code[GO_READ][24]), 0xe9 },
		{ AT(code[GO_WRITE][4]), 0x77 }, /* there is no check of the stack */
		{ AT(table.pc_values[GO_WRITE][1]), 8 }, /* the frame begins a byte later */
		{ AT(table.pc_values[GO_READ][3]), 12 }, /* a return is a byte later */
		{ AT(table.pc_values[GO_READ][9]), 100 }, /* it runs into the next function */
		{ AT(table.names[26]), 'k' }, /* there is no Write */
	};

	for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
		sample_go(&s, EM_X86_64, 22, "main.main");
		((uint8_t *)&s)[changes[i].offset] = changes[i].byte;
		assert_unreadable(TLS_KIND_GO, "not laid out");
	}

	sample_go(&s, EM_X86_64, 22, "crypto/tls.(*Conn).Read");
	assert_unreadable(TLS_KIND_GO, "two functions");
	/* A table that no module points to may be that of an embedded program. */
	sample_go(&s, EM_X86_64, 22, "main.main");
	s.module[0] = 0;
	assert_unreadable(TLS_KIND_GO, "table of functions");
	sample_go(&s, EM_X86_64, 16, "main.main");
	s.code[GO_READ][0] = 0x64;
	assert_unreadable(TLS_KIND_GO, "too old");
}

TEST(go_may_lack_tls_or_only_the_site_that_edits)
{
	sample_go(&s, EM_X86_64, 22, "main.main");
	s.code[GO_SEAL][0] = 0x55;
	assert_found(TLS_KIND_GO, "end@0+18 end@0+24 go_write@1+6");
	assert_non_null(library.uneditable);
	s.table.names[1] = 'k';
	assert_found(TLS_KIND_NONE, "");
}

TEST(a_foreign_or_damaged_file_is_unreadable)
{
	sample_openssl(&s);
	for (size_t bytes = 0; bytes < sizeof(s); bytes += 7)
		assert_refused(bytes, TLS_KIND_UNKNOWN, "damaged");
	s.header.e_ident[EI_CLASS] = ELFCLASS32;
	assert_unreadable(TLS_KIND_UNKNOWN, "32-bit");
	sample_openssl(&s);
	s.header.e_machine = EM_RISCV;
	assert_unreadable(TLS_KIND_UNKNOWN, "another architecture");
	sample_openssl(&s);
	s.sections[SECTION_SYMBOLS].sh_link = SECTIONS;
	assert_unreadable(TLS_KIND_UNKNOWN, "damaged");
	sample_openssl(&s);
	s.segments[1].p_filesz = -AT(code);
	assert_unreadable(TLS_KIND_UNKNOWN, "damaged");
}

TEST(a_file_that_shrinks_while_it_is_read_is_damaged)
{
	AUTO_CLOSE int fd = file_of("abcdef", 6);
	AUTO(reader_free) struct reader reader;

	reader_init(&reader, fd, INSPECTION_BUDGET);
	assert_int_equal(ftruncate(fd, 3), 0);
	assert_null(reader_view(&reader, 0, 6));
	assert_int_equal(reader.error, -EBADMSG);
}

TEST(a_huge_table_is_given_up_and_a_huge_file_costs_nothing)
{
	sample_openssl(&s);
	assert_in_range(inspect_sized(TERABYTE), 1, 1 << 20);
	assert_string_equal(sites_text(), OPENSSL_SITES);

	s.sections[SECTION_SYMBOLS].sh_size = TERABYTE / 2;
	assert_refused(TERABYTE, TLS_KIND_UNKNOWN, "too large");
	sample_openssl(&s);
	s.sections[SECTION_NAMES].sh_size = TERABYTE / 2;
	assert_refused(TERABYTE, TLS_KIND_UNKNOWN, "too large");

	sample_go(&s, EM_X86_64, 22, "main.main");
	s.table.names[1] = 'k';
	s.table.header[1] = TERABYTE / 16;
	memset(s.table.functions + 8 * GO_FUNCTIONS + 4, 0, 4);
	inspect_sized(TERABYTE);
	assert_int_equal(library.kind, TLS_KIND_UNKNOWN);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(openssl_is_found_by_either_symbol_table_or_with_no_sections),
		cmocka_unit_test(libssl_and_libcrypto_each_give_their_own_sites),
		cmocka_unit_test(only_a_defined_function_in_the_code_takes_a_probe),
		cmocka_unit_test(an_address_is_given_once_and_a_name_may_be_the_tail_of_another),
		cmocka_unit_test(a_name_is_found_wherever_it_meets_the_edge_of_a_view),
		cmocka_unit_test(
			the_forks_of_openssl_are_read_by_their_plain_functions_and_never_edited),
		cmocka_unit_test(a_library_that_takes_no_probes_is_named),
		cmocka_unit_test(a_grpc_server_is_told_from_a_client),
		cmocka_unit_test(go_is_found_in_each_form_of_its_table_however_it_was_linked),
		cmocka_unit_test(go_takes_no_probe_where_its_table_and_its_code_disagree),
		cmocka_unit_test(go_may_lack_tls_or_only_the_site_that_edits),
		cmocka_unit_test(a_foreign_or_damaged_file_is_unreadable),
		cmocka_unit_test(a_file_that_shrinks_while_it_is_read_is_damaged),
		cmocka_unit_test(a_huge_table_is_given_up_and_a_huge_file_costs_nothing),
	};

	return cmocka_run_group_tests_name("tls_library", tests, NULL, NULL);
}
