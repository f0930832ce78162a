/*
 * A side is what one program opens: a fabric on a node, its queues and an endpoint. One thread
 * plays all sides, so whatever waits here makes progress on each of them. Nothing waits for ever.
 */
#pragma once

#include <errno.h>
#include <netinet/in.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <stdbool.h>
#include <string.h>

#include "base/memory.h"
#include "base/time.h"
#include "nodes.h"
#include "support/test.h"

#define API FI_VERSION(1, 17)
#define MIB ((size_t)1 << 20)
#define PATIENCE_MS 30000
#define CONTEXT(number) ((void *)(uintptr_t)(number))
#define OK(call) assert_int_equal(call, 0)

/* Repeats a call while it answers -FI_EAGAIN, and requires that it then succeeds. */
#define POST(call)                                                                      \
	do {                                                                            \
		ssize_t posted;                                                         \
		for (uint64_t since = clock_now_ns(); (posted = (call)) == -FI_EAGAIN;) \
			progress_since(since);                                          \
		OK(posted);                                                             \
	} while (0)

struct side {
	LIST_ENTRY(side) link;
	struct fi_info *info;
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fid_eq *events;
	struct fid_cq *completions;
	struct fid_pep *listener;
	struct fid_av *addresses;
	struct fid_ep *endpoint;
	struct sockaddr_in6 name; /* of the listener, or of a datagram endpoint */
	uint64_t bind_flags;
};

struct event {
	uint32_t kind;
	int error;
	struct fid *source;
	struct fi_info *info;
	size_t length;
	char data[512];
};

struct fi_info *hints_for(enum fi_ep_type type);
/* Takes over the hints. A side of FI_EP_RDM has its endpoint at once. */
struct side *side_open(int node, struct fi_info *hints);
void side_listen(struct side *side);
void side_open_endpoint(struct side *side, struct fi_info *info);
void side_close_endpoint(struct side *side);
/* The server takes the next request, and both see FI_CONNECTED. */
void side_accept(struct side *server);
void sides_connect(struct side *client, struct side *server);
/* Two connected sides with the usual hints, on n1 and n2. */
void pair_open(struct side **client, struct side **server);
fi_addr_t side_insert(struct side *side, const struct sockaddr_in6 *name);
/* A teardown for cmocka: closes all sides and frees all buffers. */
int sides_close(void **state);

/* Fails once it has been too long. */
void progress_since(uint64_t since_ns);
void progress_for(unsigned int milliseconds);
struct event next_event(struct side *side);
void expect_event(struct side *side, uint32_t kind);
/* `err` is 0 if it succeeded. */
struct fi_cq_err_entry next_completion(struct side *side);
struct fi_cq_err_entry expect_completion(struct side *side, const void *context, int error);
void expect_no_completion(struct side *side);

/* Bytes that depend on the seed; all zero for 0. They last until the end of the test. */
uint8_t *buffer_of(size_t length, unsigned int seed);

#define TEST(function) cmocka_unit_test_teardown(function, sides_close)
/* Each runs its file's tests, and returns how many failed. */
int test_offers(void);
int test_connections(void);
int test_messages(void);
int test_rma(void);
int test_waits(void);
int test_limits(void);
int test_failures(void);
