/* fi_rma(3) and fi_mr(3) */
#include "fabric/endpoint.h"
#include "side.h"

#define KEY UINT64_C(0xfedcba9876543210)
#define READ_AND_WRITE (FI_REMOTE_READ | FI_REMOTE_WRITE)

static struct fid_mr *expose(struct side *side, void *memory, size_t length, uint64_t access)
{
	struct fid_mr *region;

	OK(fi_mr_reg(side->domain, memory, length, access, 0, KEY, 0, &region, NULL));
	return region;
}

static void a_read_sees_the_write_before_it(UNUSED void **state)
{
	const size_t length = 3 * MIB, offset = 13;
	uint8_t *memory = buffer_of(offset + length, 0), *written = buffer_of(length, 1);
	uint8_t *read = buffer_of(length, 0);
	struct side *client, *server;

	pair_open(&client, &server);
	struct fid_mr *region = expose(server, memory, offset + length, READ_AND_WRITE);
	assert_int_equal(fi_mr_key(region), KEY);
	OK(fi_write(client->endpoint, written, length, NULL, 0, offset, KEY, written));
	OK(fi_read(client->endpoint, read, length, NULL, 0, offset, KEY, read));
	assert_int_equal(expect_completion(client, written, 0).flags, FI_RMA | FI_WRITE);
	assert_memory_equal(memory + offset, written, length);
	assert_int_equal(expect_completion(client, read, 0).flags, FI_RMA | FI_READ);
	assert_memory_equal(read, written, length);
	assert_memory_equal(memory, buffer_of(offset, 0), offset);
	expect_no_completion(server);
	OK(fi_close(&region->fid));
}

static void a_write_with_data_is_reported_at_its_target(UNUSED void **state)
{
	const size_t length = 200000;
	uint8_t *memory = buffer_of(length, 0), *written = buffer_of(length, 1);
	struct side *client, *server;

	pair_open(&client, &server);
	struct fid_mr *region = expose(server, memory, length, FI_REMOTE_WRITE);
	OK(fi_writedata(client->endpoint, written, length, NULL, 42, 0, 0, KEY, NULL));
	struct fi_cq_err_entry entry = expect_completion(server, NULL, 0);
	assert_int_equal(entry.flags, FI_RMA | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA);
	assert_int_equal(entry.data, 42);
	assert_int_equal(entry.len, length);
	assert_memory_equal(memory, written, length);

	POST(fi_inject_write(client->endpoint, "ab", 2, 0, 0, KEY));
	POST(fi_inject_writedata(client->endpoint, "c", 2, 43, 0, 1, KEY));
	assert_int_equal(expect_completion(server, NULL, 0).data, 43);
	assert_string_equal((char *)memory, "ac");
	OK(fi_close(&region->fid));
}

static void a_forbidden_access_fails_changes_nothing_and_ends_the_connection(UNUSED void **state)
{
	const size_t size = 3 * MIB;
	const struct {
		uint64_t kind, granted, key, offset, length;
	} cases[] = {
		{FI_WRITE, READ_AND_WRITE, KEY + 1, 0, 1}, {FI_READ, READ_AND_WRITE, KEY + 1, 0, 1},
		{FI_WRITE, FI_REMOTE_READ, KEY, 0, 1},	   {FI_READ, FI_REMOTE_WRITE, KEY, 0, 1},
		{FI_WRITE, READ_AND_WRITE, KEY, 1, size},  {FI_READ, READ_AND_WRITE, KEY, 1, size},
		{FI_WRITE, READ_AND_WRITE, KEY, -1, 2},	   {FI_READ, READ_AND_WRITE, KEY, size, 1},
		{FI_WRITE, FI_WRITE | FI_READ, KEY, 0, 1},
	};
	uint8_t *memory = buffer_of(size, 1), *own = buffer_of(size, 2);
	const uint8_t *memory_before = buffer_of(size, 1), *own_before = buffer_of(size, 2);
	struct side *client = side_open(1, hints_for(FI_EP_MSG));
	struct side *server = side_open(2, hints_for(FI_EP_MSG));

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct fid_mr *region = expose(server, memory, size, cases[i].granted);
		struct fi_msg_rma access = {
			.msg_iov = &(struct iovec){own, cases[i].length},
			.iov_count = 1,
			.rma_iov = &(struct fi_rma_iov){cases[i].offset, cases[i].length,
							cases[i].key},
			.rma_iov_count = 1,
			.context = CONTEXT(1),
		};

		sides_connect(client, server);
		OK((cases[i].kind == FI_READ ? fi_readmsg : fi_writemsg)(client->endpoint, &access,
									 0));
		OK(fi_write(client->endpoint, own, 8, NULL, 0, 0, KEY, CONTEXT(2)));
		expect_completion(client, CONTEXT(1), FI_EACCES);
		expect_completion(client, CONTEXT(2), FI_ECANCELED);
		expect_event(client, FI_SHUTDOWN);
		expect_event(server, FI_SHUTDOWN);
		OK(memcmp(memory, memory_before, size));
		OK(memcmp(own, own_before, size));
		side_close_endpoint(client);
		side_close_endpoint(server);
		OK(fi_close(&region->fid));
	}
}

static void an_inject_that_fails_has_the_context_of_its_endpoint(UNUSED void **state)
{
	struct side *client, *server;

	pair_open(&client, &server);
	OK(fi_inject_write(client->endpoint, "a", 1, 0, 0, KEY));
	expect_completion(client, client->endpoint->fid.context, FI_EACCES);
}

static void a_write_goes_on_when_the_send_that_held_it_up_is_cancelled(UNUSED void **state)
{
	const size_t length = WINDOW_BYTES - FRAME_SIZE / 2;
	uint8_t *sent = buffer_of(length, 1), memory[8];
	struct side *client, *server;

	pair_open(&client, &server);
	struct fid_mr *region = expose(server, memory, sizeof(memory), FI_REMOTE_WRITE);
	struct fi_msg filler = {&(struct iovec){sent, length}, .iov_count = 1};
	OK(fi_sendmsg(client->endpoint, &filler, FI_TRANSMIT_COMPLETE));
	expect_completion(client, NULL, 0);
	OK(fi_send(client->endpoint, sent, length, NULL, 0, CONTEXT(1)));
	OK(fi_write(client->endpoint, sent, sizeof(memory), NULL, 0, 0, KEY, CONTEXT(2)));
	/* A frame that completed after the cancel would move the write on as well. */
	const struct endpoint *endpoint = endpoint_of(&client->endpoint->fid);
	for (uint64_t since = clock_now_ns(); endpoint->frames_sent > 0;)
		progress_since(since);
	expect_no_completion(client);
	OK(fi_cancel(&client->endpoint->fid, CONTEXT(1)));
	expect_completion(client, CONTEXT(1), FI_ECANCELED);
	expect_completion(client, CONTEXT(2), 0);
	OK(fi_close(&region->fid));
}

static void a_region_that_is_closed_is_not_touched_again(UNUSED void **state)
{
	const size_t length = 16 * MIB;
	uint8_t *memory = memory_copy(buffer_of(length, 1), length), *read = buffer_of(length, 0);
	struct side *client, *server;

	pair_open(&client, &server);
	struct fid_mr *region = expose(server, memory, length, FI_REMOTE_READ);
	OK(fi_read(client->endpoint, read, length, NULL, 0, 0, KEY, read));
	for (uint64_t since = clock_now_ns(); memcmp(read, memory, 8) != 0;)
		progress_since(since);
	OK(fi_close(&region->fid));
	free(memory);
	expect_completion(client, read, FI_EACCES);
}

static void a_key_is_used_once(UNUSED void **state)
{
	struct side *side = side_open(1, hints_for(FI_EP_MSG));
	uint8_t memory[8];
	struct fid_mr *first = expose(side, memory, sizeof(memory), FI_REMOTE_READ), *second;

	assert_int_equal(
		fi_mr_reg(side->domain, memory, 8, FI_REMOTE_WRITE, 0, KEY, 0, &second, NULL),
		-FI_ENOKEY);
	assert_int_equal(fi_mr_reg(side->domain, memory, 8, FI_REMOTE_WRITE, 0, 1, FI_RMA_EVENT,
				   &second, NULL),
			 -FI_EBADFLAGS);
	OK(fi_close(&first->fid));
	OK(fi_close(&expose(side, memory, sizeof(memory), FI_REMOTE_READ)->fid));
}

static void basic_registration_has_addresses_and_its_own_keys(UNUSED void **state)
{
	struct fi_info *hints = hints_for(FI_EP_MSG);
	uint8_t *memory = buffer_of(100, 1), read[10];

	hints->domain_attr->mr_mode = MR_MODE_BASIC;
	struct side *client = side_open(1, fi_dupinfo(hints)), *server = side_open(2, hints);
	sides_connect(client, server);
	struct fid_mr *first = expose(server, read, sizeof(read), FI_REMOTE_READ);
	struct fid_mr *second = expose(server, memory, 100, FI_REMOTE_READ);
	OK(fi_read(client->endpoint, read, sizeof(read), NULL, 0, (uintptr_t)memory + 90,
		   fi_mr_key(second), NULL));
	expect_completion(client, NULL, 0);
	assert_memory_equal(read, memory + 90, sizeof(read));
	OK(fi_close(&first->fid));
	OK(fi_close(&second->fid));
}

int test_rma(void)
{
	const struct CMUnitTest rma[] = {
		TEST(a_read_sees_the_write_before_it),
		TEST(a_write_with_data_is_reported_at_its_target),
		TEST(a_forbidden_access_fails_changes_nothing_and_ends_the_connection),
		TEST(an_inject_that_fails_has_the_context_of_its_endpoint),
		TEST(a_write_goes_on_when_the_send_that_held_it_up_is_cancelled),
		TEST(a_region_that_is_closed_is_not_touched_again),
		TEST(a_key_is_used_once),
		TEST(basic_registration_has_addresses_and_its_own_keys),
	};

	return cmocka_run_group_tests(rma, NULL, NULL);
}
