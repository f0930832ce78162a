/* What fi_getinfo() promises, and the answers to what it doesn't. */
#include <rdma/fi_atomic.h>

#include "side.h"

#define ORDER_STRICT 0x1ff /* FI_ORDER_STRICT, a name that libfabric 2 warns of */

static int ask(const char *node, const char *service, uint64_t flags, struct fi_info *hints,
	       struct fi_info **info)
{
	int result = fi_getinfo(API, node, service, flags, hints, info);

	fi_freeinfo(hints);
	return result;
}

#define REFUSES(field, value)                                                    \
	do {                                                                     \
		struct fi_info *hints = hints_for(FI_EP_MSG), *info;             \
		hints->field = (value);                                          \
		assert_int_equal(ask(NULL, NULL, 0, hints, &info), -FI_ENODATA); \
	} while (0)

static void hints_that_cannot_be_met_find_nothing(UNUSED void **state)
{
	const struct fi_info *offer = side_open(1, hints_for(FI_EP_MSG))->info;

	REFUSES(caps, FI_TAGGED);
	REFUSES(caps, FI_ATOMIC);
	REFUSES(caps, FI_MSG | FI_MULTI_RECV);
	REFUSES(caps, FI_MSG | FI_HMEM);
	REFUSES(caps, FI_RMA | FI_FENCE);
	REFUSES(addr_format, FI_SOCKADDR_IN);
	REFUSES(ep_attr->type, FI_EP_DGRAM);
	REFUSES(ep_attr->rx_ctx_cnt, FI_SHARED_CONTEXT);
	REFUSES(tx_attr->msg_order, FI_ORDER_WAR);
	REFUSES(tx_attr->comp_order, ORDER_STRICT);
	REFUSES(tx_attr->op_flags, FI_COMMIT_COMPLETE);
	REFUSES(tx_attr->inject_size, offer->tx_attr->inject_size + 1);
	REFUSES(rx_attr->iov_limit, offer->rx_attr->iov_limit + 1);
	REFUSES(rx_attr->size, 65537);
	REFUSES(domain_attr->data_progress, FI_PROGRESS_AUTO);
	REFUSES(domain_attr->cntr_cnt, 1);
	REFUSES(domain_attr->name, string_copy("eth0"));
}

static void a_program_gets_what_it_asks_for_and_owes_nothing(UNUSED void **state)
{
	struct fi_info *hints = hints_for(FI_EP_MSG);

	hints->caps = FI_MSG | FI_SEND;
	hints->mode = FI_CONTEXT | FI_MSG_PREFIX;
	hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_PROV_KEY;
	const struct fi_info *info = side_open(1, hints)->info;

	assert_int_equal(info->caps, FI_MSG | FI_SEND | FI_LOCAL_COMM | FI_REMOTE_COMM);
	assert_int_equal(info->mode, 0);
	assert_int_equal(info->domain_attr->mr_mode, 0);
	assert_int_equal(info->domain_attr->data_progress, FI_PROGRESS_MANUAL);
	assert_int_equal(info->tx_attr->op_flags, FI_INJECT_COMPLETE);
	side_open(1, fi_dupinfo(info)); /* an offer is a valid set of hints */
}

static void nodes_are_found_by_name(UNUSED void **state)
{
	struct side *client = side_open(1, hints_for(FI_EP_MSG));
	struct side *server = side_open(2, hints_for(FI_EP_MSG));
	struct fi_info *info;

	fi_freeinfo(server->info);
	OK(ask(NULL, "5000", FI_SOURCE, hints_for(FI_EP_MSG), &server->info));
	side_listen(server);
	assert_int_equal(ntohs(server->name.sin6_port), 5000);

	node_choose(1);
	assert_int_equal(ask("n3", "5000", 0, hints_for(FI_EP_MSG), &info), -FI_ENODATA);
	assert_int_equal(ask("n2", "65536", 0, hints_for(FI_EP_MSG), &info), -FI_ENODATA);
	assert_int_equal(ask("n2", "5000", FI_SOURCE, hints_for(FI_EP_MSG), &info), -FI_ENODATA);
	OK(ask("n2", "5000", 0, hints_for(FI_EP_MSG), &info));
	side_open_endpoint(client, info);
	OK(fi_connect(client->endpoint, info->dest_addr, NULL, 0));
	fi_freeinfo(info);
	side_accept(server);
	expect_event(client, FI_CONNECTED);
}

static void what_is_not_offered_says_so(UNUSED void **state)
{
	struct side *side = side_open(1, hints_for(FI_EP_MSG));
	struct fi_cq_attr yielding = {.wait_obj = FI_WAIT_MUTEX_COND};
	size_t size = 0;
	void *object;

	side_open_endpoint(side, side->info);
	assert_int_equal(fi_av_open(side->domain, NULL, (void *)&object, NULL), -FI_ENOSYS);
	assert_int_equal(fi_cntr_open(side->domain, NULL, (void *)&object, NULL), -FI_ENOSYS);
	assert_int_equal(fi_srx_context(side->domain, NULL, (void *)&object, NULL), -FI_ENOSYS);
	assert_int_equal(side->fabric->ops->wait_open(side->fabric, NULL, (void *)&object),
			 -FI_ENOSYS);
	assert_int_equal(fi_cq_open(side->domain, &yielding, (void *)&object, NULL), -FI_ENOSYS);
	assert_int_equal(fi_tsend(side->endpoint, "", 0, NULL, 0, 0, NULL), -FI_ENOSYS);
	assert_int_equal(fi_atomicvalid(side->endpoint, FI_INT32, FI_SUM, &size), -FI_ENOSYS);
	assert_int_equal(fi_recvmsg(side->endpoint, &(struct fi_msg){0}, FI_MULTI_RECV),
			 -FI_EBADFLAGS);
	assert_int_equal(fi_setopt(&side->endpoint->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV,
				   &size, sizeof(size)),
			 -FI_ENOPROTOOPT);
}

static void objects_are_held_to_their_states(UNUSED void **state)
{
	struct side *side = side_open(1, hints_for(FI_EP_MSG));
	size_t length = 0;

	OK(fi_endpoint(side->domain, side->info, &side->endpoint, NULL));
	assert_int_equal(fi_enable(side->endpoint), -FI_ENOEQ);
	OK(fi_ep_bind(side->endpoint, &side->events->fid, 0));
	assert_int_equal(fi_enable(side->endpoint), -FI_ENOCQ);
	OK(fi_ep_bind(side->endpoint, &side->completions->fid, FI_TRANSMIT | FI_RECV));
	assert_int_equal(fi_recv(side->endpoint, NULL, 0, NULL, 0, NULL), -FI_EOPBADSTATE);
	OK(fi_enable(side->endpoint));
	assert_int_equal(fi_send(side->endpoint, "", 0, NULL, 0, NULL), -FI_EOPBADSTATE);
	assert_int_equal(fi_accept(side->endpoint, NULL, 0), -FI_EOPBADSTATE);
	assert_int_equal(fi_getname(&side->endpoint->fid, NULL, &length), -FI_ETOOSMALL);
	assert_int_equal(length, sizeof(struct sockaddr_in6));

	assert_int_equal(fi_close(&side->completions->fid), -FI_EBUSY);
	assert_int_equal(fi_close(&side->events->fid), -FI_EBUSY);
	assert_int_equal(fi_close(&side->domain->fid), -FI_EBUSY);
	assert_int_equal(fi_close(&side->fabric->fid), -FI_EBUSY);
}

int test_offers(void)
{
	const struct CMUnitTest offers[] = {
		TEST(hints_that_cannot_be_met_find_nothing),
		TEST(a_program_gets_what_it_asks_for_and_owes_nothing),
		TEST(nodes_are_found_by_name),
		TEST(what_is_not_offered_says_so),
		TEST(objects_are_held_to_their_states),
	};

	return cmocka_run_group_tests(offers, NULL, NULL);
}
