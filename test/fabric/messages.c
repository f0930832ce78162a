/* fi_msg(3), and fi_tagged(3) through ofi_rxm */
#include "fabric/record.h"
#include "side.h"

#define FULL_RECORD (FRAME_SIZE - sizeof(struct record_header))

static void messages_of_all_sizes_are_gathered_and_scattered(UNUSED void **state)
{
	const size_t lengths[] = {0, 1, 7, FULL_RECORD - 1, FULL_RECORD, FULL_RECORD + 1, 9 * MIB};
	struct side *client, *server;

	pair_open(&client, &server);
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		size_t length = lengths[i], third = length / 3, half = length / 2;
		uint8_t *sent = buffer_of(length, i + 1), *received = buffer_of(length + 1, 0);
		struct iovec from[] = {{sent, third}, {NULL, 0}, {sent + third, length - third}};
		struct iovec to[] = {{received, half}, {received + half, length + 1 - half}};

		OK(fi_recvv(server->endpoint, to, NULL, ARRAY_SIZE(to), 0, received));
		OK(fi_sendv(client->endpoint, from, NULL, ARRAY_SIZE(from), 0, sent));
		assert_int_equal(expect_completion(client, sent, 0).flags, FI_MSG | FI_SEND);
		struct fi_cq_err_entry entry = expect_completion(server, received, 0);
		assert_int_equal(entry.flags, FI_MSG | FI_RECV);
		assert_int_equal(entry.len, length);
		assert_memory_equal(received, sent, length);
		assert_int_equal(received[length], 0);
	}
}

static void truncate_one(struct side *sender, struct side *receiver, fi_addr_t to, size_t length)
{
	size_t room = length / 2;
	uint8_t *sent = buffer_of(length, 1), *received = buffer_of(length, 0);

	if (sender->addresses != NULL) {
		OK(fi_trecv(receiver->endpoint, received, room, NULL, FI_ADDR_UNSPEC, 7, 0,
			    received));
		POST(fi_tsend(sender->endpoint, sent, length, NULL, to, 7, sent));
	} else {
		OK(fi_recv(receiver->endpoint, received, room, NULL, 0, received));
		OK(fi_send(sender->endpoint, sent, length, NULL, 0, sent));
	}
	expect_completion(sender, sent, 0);
	struct fi_cq_err_entry entry = expect_completion(receiver, received, FI_ETRUNC);
	assert_int_equal(entry.olen, length - room);
	if (sender->addresses == NULL)
		assert_int_equal(entry.len, room);
	assert_memory_equal(received, sent, room);
	assert_memory_equal(received + room, buffer_of(length - room, 0), length - room);
}

static void a_receive_that_is_too_small_fails_and_the_next_goes_on(UNUSED void **state)
{
	/* ofi_rxm would choose a protocol for each. */
	const size_t lengths[] = {100, 100000, MIB};
	struct side *first = side_open(1, hints_for(FI_EP_RDM));
	struct side *second = side_open(2, hints_for(FI_EP_RDM));
	fi_addr_t to = side_insert(first, &second->name);
	struct side *client, *server;

	pair_open(&client, &server);
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		truncate_one(client, server, 0, lengths[i]);
		truncate_one(first, second, to, lengths[i]);
	}
}

static void a_users_limit_for_segments_is_kept_and_does_no_harm(UNUSED void **state)
{
	const char *variable = "FI_OFI_RXM_SAR_LIMIT";

	unsetenv(variable);
	struct side *receiver = side_open(2, hints_for(FI_EP_RDM));
	assert_null(getenv(variable));
	setenv(variable, "262144", 1);
	struct side *sender = side_open(1, hints_for(FI_EP_RDM));
	assert_string_equal(getenv(variable), "262144");
	unsetenv(variable);

	fi_addr_t to = side_insert(sender, &receiver->name);
	truncate_one(sender, receiver, to, 100000);
	truncate_one(sender, receiver, to, 200000);
}

static void injects_carry_data_in_order_and_complete_nothing(UNUSED void **state)
{
	const uint64_t count = 3000, high_bit = UINT64_C(1) << 63;
	struct side *client, *server;
	uint64_t received;

	pair_open(&client, &server);
	size_t limit = client->info->tx_attr->inject_size;
	for (uint64_t i = 0; i < count; i++)
		POST(fi_injectdata(client->endpoint, &i, sizeof(i), i | high_bit, 0));
	for (uint64_t i = 0; i < count; i++) {
		OK(fi_recv(server->endpoint, &received, sizeof(received), NULL, 0, NULL));
		struct fi_cq_err_entry entry = expect_completion(server, NULL, 0);
		assert_int_equal(entry.flags, FI_MSG | FI_RECV | FI_REMOTE_CQ_DATA);
		assert_int_equal(entry.data, i | high_bit);
		assert_int_equal(received, i);
	}
	assert_int_equal(limit, 8192);
	OK(fi_inject(client->endpoint, buffer_of(limit, 1), limit, 0));
	assert_int_equal(fi_inject(client->endpoint, buffer_of(limit + 1, 1), limit + 1, 0),
			 -FI_EMSGSIZE);
	expect_no_completion(client);
}

static void a_message_without_a_receive_waits_and_blocks_no_answer(UNUSED void **state)
{
	const size_t length = 2 * (size_t)WINDOW_BYTES;
	uint8_t *sent = buffer_of(length, 1), *received = buffer_of(length, 0), copy[100];
	struct side *client, *server;
	struct fid_mr *region;

	pair_open(&client, &server);
	OK(fi_mr_reg(client->domain, sent, length, FI_REMOTE_READ, 0, 1, 0, &region, NULL));
	OK(fi_send(client->endpoint, sent, length, NULL, 0, sent));
	progress_for(100);
	OK(fi_read(server->endpoint, copy, sizeof(copy), NULL, 0, 0, 1, copy));
	expect_completion(server, copy, 0);
	assert_memory_equal(copy, sent, sizeof(copy));
	expect_no_completion(client);

	OK(fi_recv(server->endpoint, received, length, NULL, 0, received));
	expect_completion(client, sent, 0);
	expect_completion(server, received, 0);
	assert_memory_equal(received, sent, length);
	OK(fi_close(&region->fid));
}

static void delivery_is_reported_only_once_the_peer_has_the_message(UNUSED void **state)
{
	struct fi_msg message = {&(struct iovec){buffer_of(8, 1), 8}, .iov_count = 1};
	uint8_t *received = buffer_of(8, 0);
	struct fi_cq_tagged_entry entry;
	struct side *client, *server;

	pair_open(&client, &server);
	OK(fi_recv(server->endpoint, received, 8, NULL, 0, NULL));
	OK(fi_sendmsg(client->endpoint, &message, FI_DELIVERY_COMPLETE));
	assert_int_equal(fi_cq_sread(client->completions, &entry, 1, NULL, 50), -FI_EAGAIN);
	expect_completion(client, NULL, 0);
	assert_memory_equal(received, message.msg_iov->iov_base, 8);
}

static void selective_completion_reports_only_what_asks(UNUSED void **state)
{
	struct side *client = side_open(1, hints_for(FI_EP_MSG));
	uint64_t flags = FI_TRANSMIT | FI_COMPLETION;

	client->bind_flags = FI_SELECTIVE_COMPLETION;
	sides_connect(client, side_open(2, hints_for(FI_EP_MSG)));
	OK(fi_send(client->endpoint, "", 0, NULL, 0, CONTEXT(1)));
	OK(fi_sendmsg(client->endpoint, &(struct fi_msg){.context = CONTEXT(2)}, FI_COMPLETION));
	OK(fi_control(&client->endpoint->fid, FI_SETOPSFLAG, &flags));
	OK(fi_send(client->endpoint, "", 0, NULL, 0, CONTEXT(3)));
	expect_completion(client, CONTEXT(2), 0);
	expect_completion(client, CONTEXT(3), 0);
	expect_no_completion(client);
}

static void a_full_queue_says_again_and_a_cancel_makes_room(UNUSED void **state)
{
	struct fi_info *hints = hints_for(FI_EP_MSG);

	hints->rx_attr->size = hints->tx_attr->size = 2;
	struct side *client = side_open(1, hints), *server = side_open(2, hints_for(FI_EP_MSG));
	sides_connect(client, server);
	for (int i = 1; i <= 3; i++)
		assert_int_equal(fi_recv(client->endpoint, NULL, 0, NULL, 0, CONTEXT(i)),
				 i < 3 ? 0 : -FI_EAGAIN);
	OK(fi_cancel(&client->endpoint->fid, CONTEXT(1)));
	expect_completion(client, CONTEXT(1), FI_ECANCELED);
	OK(fi_recv(client->endpoint, NULL, 0, NULL, 0, CONTEXT(3)));
	OK(fi_inject(server->endpoint, "", 0, 0));
	expect_completion(client, CONTEXT(2), 0);

	for (int i = 1; i <= 3; i++)
		assert_int_equal(
			fi_sendmsg(client->endpoint, &(struct fi_msg){0}, FI_TRANSMIT_COMPLETE),
			i < 3 ? 0 : -FI_EAGAIN);
}

/* All start at once, so each pair connects from both ends. */
static void ranks_on_one_node_and_on_two_all_reach_each_other(UNUSED void **state)
{
	enum {
		RANKS = 4,
		LENGTH = 300000
	};
	uint8_t *sent[RANKS], *received[RANKS][RANKS];
	fi_addr_t addresses[RANKS][RANKS];
	struct side *ranks[RANKS];

	for (int i = 0; i < RANKS; i++) {
		ranks[i] = side_open(i < RANKS - 1 ? 1 : 2, hints_for(FI_EP_RDM));
		sent[i] = buffer_of(LENGTH, i + 1);
	}
	for (int pair = 0; pair < RANKS * RANKS; pair++) {
		int i = pair / RANKS, j = pair % RANKS;

		addresses[i][j] = side_insert(ranks[i], &ranks[j]->name);
		received[i][j] = buffer_of(LENGTH, 0);
		OK(fi_trecv(ranks[i]->endpoint, received[i][j], LENGTH, NULL, FI_ADDR_UNSPEC, j, 0,
			    NULL));
		/* The first attempt only begins to connect. Nobody receives this tag. */
		fi_tinject(ranks[i]->endpoint, "", 0, addresses[i][j], RANKS);
	}
	for (int i = 0; i < RANKS; i++)
		for (int j = 0; j < RANKS; j++)
			POST(fi_tsend(ranks[i]->endpoint, sent[i], LENGTH, NULL, addresses[i][j], i,
				      NULL));
	for (int i = 0; i < RANKS; i++) {
		for (int j = 0; j < 2 * RANKS; j++)
			expect_completion(ranks[i], NULL, 0);
		for (int j = 0; j < RANKS; j++)
			assert_memory_equal(received[i][j], sent[j], LENGTH);
	}
}

static void datagrams_outlive_a_sender_that_closes(UNUSED void **state)
{
	const uint64_t count = 2000; /* many more than ofi_rxm has receives for */
	struct side *sender = side_open(1, hints_for(FI_EP_RDM));
	struct side *receiver = side_open(2, hints_for(FI_EP_RDM));
	fi_addr_t to = side_insert(sender, &receiver->name);
	uint64_t received;

	for (uint64_t i = 0; i < count; i++)
		POST(fi_tsend(sender->endpoint, &count, sizeof(count), NULL, to, i, NULL));
	for (uint64_t i = 0; i < count; i++)
		expect_completion(sender, NULL, 0);
	side_close_endpoint(sender);
	for (uint64_t i = 0; i < count; i++) {
		OK(fi_trecv(receiver->endpoint, &received, sizeof(received), NULL, FI_ADDR_UNSPEC,
			    0, UINT64_MAX, NULL));
		assert_int_equal(expect_completion(receiver, NULL, 0).tag, i);
	}
	expect_no_completion(receiver);
}

int test_messages(void)
{
	const struct CMUnitTest messages[] = {
		TEST(messages_of_all_sizes_are_gathered_and_scattered),
		TEST(a_receive_that_is_too_small_fails_and_the_next_goes_on),
		TEST(a_users_limit_for_segments_is_kept_and_does_no_harm),
		TEST(injects_carry_data_in_order_and_complete_nothing),
		TEST(a_message_without_a_receive_waits_and_blocks_no_answer),
		TEST(delivery_is_reported_only_once_the_peer_has_the_message),
		TEST(selective_completion_reports_only_what_asks),
		TEST(a_full_queue_says_again_and_a_cancel_makes_room),
		TEST(ranks_on_one_node_and_on_two_all_reach_each_other),
		TEST(datagrams_outlive_a_sender_that_closes),
	};

	return cmocka_run_group_tests(messages, NULL, NULL);
}
