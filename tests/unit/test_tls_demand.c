// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "unit.h"

#include "policy/tls_demand.h"

struct scene {
	struct evidence evidence;
	struct tls_holders holders;
	struct tls_demand demand;
};

static void scene_free(struct scene *scene)
{
	evidence_free(&scene->evidence);
	vector_free(&scene->holders);
	vector_free(&scene->demand.processes);
}

static void thread_add(struct scene *scene, __u32 pid, __u32 tid, bool is_exiting)
{
	vector_append(&scene->evidence.threads,
		      ((struct found_thread){ .pid = pid, .tid = tid, .is_exiting = is_exiting }));
}

static void holder_add(struct scene *scene, __u32 pid, bool only_listens)
{
	vector_append(&scene->holders, ((struct found_tls_holder){ pid, only_listens }));
}

static enum tls_need fill(struct scene *scene, bool expects_new_clients)
{
	return tls_demand_fill(&scene->demand, &scene->evidence, &scene->holders,
			       expects_new_clients);
}

static enum tls_need need_for(struct found_outbound outbound)
{
	AUTO(scene_free) struct scene scene = {};

	thread_add(&scene, 7, 7, false);
	outbound.through.pid = 7;
	vector_append(&scene.evidence.outbound, outbound);
	return fill(&scene, true);
}

TEST(a_listener_needs_probes_only_while_clients_can_come)
{
	AUTO(scene_free) struct scene scene = {};
	const struct tls_process *processes;

	for (__u32 pid = 30; pid; pid -= 10)
		thread_add(&scene, pid, pid, false);
	holder_add(&scene, 10, true);
	assert_int_equal(fill(&scene, true), TLS_NEED_FOR_LISTENER);
	assert_int_equal(fill(&scene, false), TLS_NEED_SURVEY);

	holder_add(&scene, 20, false);
	holder_add(&scene, 20, true);
	assert_int_equal(fill(&scene, false), TLS_NEED_FOR_CONNECTION);
	processes = scene.demand.processes.items;
	assert_int_equal(scene.demand.processes.count, 3);
	assert_int_equal(processes[0].need, TLS_NEED_SURVEY);
	assert_int_equal(processes[1].need, TLS_NEED_FOR_CONNECTION);
	assert_int_equal(processes[2].need, TLS_NEED_NOTHING);
	assert_true(processes[0].serves && processes[1].serves && !processes[2].serves);
}

TEST(a_server_in_clear_text_is_only_surveyed)
{
	AUTO(scene_free) struct scene scene = {};

	thread_add(&scene, 10, 10, false);
	vector_append(&scene.evidence.servers, 10);
	assert_int_equal(fill(&scene, true), TLS_NEED_SURVEY);
}

TEST(a_holder_that_the_task_iterator_missed_is_left_to_the_next_sample)
{
	AUTO(scene_free) struct scene scene = {};

	holder_add(&scene, 10, false);
	assert_int_equal(fill(&scene, true), TLS_NEED_NOTHING);
	thread_add(&scene, 11, 11, false);
	assert_int_equal(fill(&scene, true), TLS_NEED_NOTHING);
}

TEST(another_thread_stands_in_for_a_main_thread_that_has_exited)
{
	AUTO(scene_free) struct scene scene = {};

	thread_add(&scene, 10, 10, true);
	thread_add(&scene, 10, 12, false);
	thread_add(&scene, 10, 13, false);
	thread_add(&scene, 20, 5, false);
	thread_add(&scene, 20, 20, false);
	thread_add(&scene, 30, 30, true);
	fill(&scene, true);
	assert_int_equal(scene.demand.processes.items[0].tid, 12);
	assert_int_equal(scene.demand.processes.items[1].tid, 20);
	assert_int_equal(scene.demand.processes.items[2].tid, 0);
}

TEST(an_outbound_connection_needs_probes_if_it_may_be_an_encrypted_session)
{
	struct found_outbound silent = { .peer.port = 5432,
					 .sent_bytes = 700,
					 .received_bytes = 2000 };
	struct found_outbound parsed = silent, recalled = silent, brief = silent, web = silent;

	parsed.protocol = PROTOCOL_POSTGRES;
	recalled.recall = RECALL_FETCH;
	brief.sent_bytes = 40;
	web.peer.port = 443;
	assert_int_equal(need_for(silent), TLS_NEED_FOR_CONNECTION);
	assert_int_equal(need_for(parsed), TLS_NEED_NOTHING);
	assert_int_equal(need_for(recalled), TLS_NEED_NOTHING);
	assert_int_equal(need_for(brief), TLS_NEED_NOTHING);
	assert_int_equal(need_for(web), TLS_NEED_NOTHING);
	assert_int_equal(
		need_for((struct found_outbound){ .peer.port = 25060, .is_encrypted = true }),
		TLS_NEED_FOR_CONNECTION);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_listener_needs_probes_only_while_clients_can_come),
		cmocka_unit_test(a_server_in_clear_text_is_only_surveyed),
		cmocka_unit_test(a_holder_that_the_task_iterator_missed_is_left_to_the_next_sample),
		cmocka_unit_test(another_thread_stands_in_for_a_main_thread_that_has_exited),
		cmocka_unit_test(
			an_outbound_connection_needs_probes_if_it_may_be_an_encrypted_session),
	};

	return cmocka_run_group_tests_name("tls_demand", tests, NULL, NULL);
}
