#include "side.h"

#include <unistd.h>

static LIST_HEAD(, side) sides;
static void **buffers;
static size_t buffer_count, buffer_capacity;

struct fi_info *hints_for(enum fi_ep_type type)
{
	struct fi_info *hints = fi_allocinfo();

	hints->fabric_attr->prov_name = string_copy("weft");
	hints->ep_attr->type = type;
	hints->caps = type == FI_EP_RDM ? FI_TAGGED : FI_MSG | FI_RMA;
	return hints;
}

void side_open_endpoint(struct side *side, struct fi_info *info)
{
	OK(fi_endpoint(side->domain, info, &side->endpoint, side));
	OK(fi_ep_bind(side->endpoint, side->addresses ? &side->addresses->fid : &side->events->fid,
		      0));
	OK(fi_ep_bind(side->endpoint, &side->completions->fid,
		      FI_TRANSMIT | FI_RECV | side->bind_flags));
	OK(fi_enable(side->endpoint));
}

struct side *side_open(int node, struct fi_info *hints)
{
	struct fi_eq_attr events = {.wait_obj = FI_WAIT_FD, .flags = FI_WRITE};
	struct fi_cq_attr completions = {.wait_obj = FI_WAIT_FD, .format = FI_CQ_FORMAT_TAGGED};
	struct side *side = NEW(struct side);

	node_choose(node);
	OK(fi_getinfo(API, NULL, NULL, 0, hints, &side->info));
	fi_freeinfo(hints);
	OK(fi_fabric(side->info->fabric_attr, &side->fabric, NULL));
	OK(fi_domain(side->fabric, side->info, &side->domain, NULL));
	OK(fi_eq_open(side->fabric, &events, &side->events, NULL));
	OK(fi_cq_open(side->domain, &completions, &side->completions, NULL));
	LIST_INSERT_HEAD(&sides, side, link);
	if (side->info->ep_attr->type == FI_EP_RDM) {
		OK(fi_av_open(side->domain, &(struct fi_av_attr){0}, &side->addresses, NULL));
		side_open_endpoint(side, side->info);
		OK(fi_getname(&side->endpoint->fid, &side->name, &(size_t){sizeof(side->name)}));
	}
	return side;
}

void side_listen(struct side *side)
{
	OK(fi_passive_ep(side->fabric, side->info, &side->listener, NULL));
	OK(fi_pep_bind(side->listener, &side->events->fid, 0));
	OK(fi_listen(side->listener));
	OK(fi_getname(&side->listener->fid, &side->name, &(size_t){sizeof(side->name)}));
}

void side_accept(struct side *server)
{
	struct event request = next_event(server);

	assert_int_equal(request.kind, FI_CONNREQ);
	side_open_endpoint(server, request.info);
	fi_freeinfo(request.info);
	OK(fi_accept(server->endpoint, NULL, 0));
	expect_event(server, FI_CONNECTED);
}

void sides_connect(struct side *client, struct side *server)
{
	if (server->listener == NULL)
		side_listen(server);
	side_open_endpoint(client, client->info);
	OK(fi_connect(client->endpoint, &server->name, NULL, 0));
	side_accept(server);
	expect_event(client, FI_CONNECTED);
}

void pair_open(struct side **client, struct side **server)
{
	*client = side_open(1, hints_for(FI_EP_MSG));
	*server = side_open(2, hints_for(FI_EP_MSG));
	sides_connect(*client, *server);
}

fi_addr_t side_insert(struct side *side, const struct sockaddr_in6 *name)
{
	fi_addr_t address;

	assert_int_equal(fi_av_insert(side->addresses, name, 1, &address, 0, NULL), 1);
	return address;
}

void side_close_endpoint(struct side *side)
{
	if (side->endpoint != NULL)
		OK(fi_close(&side->endpoint->fid));
	side->endpoint = NULL;
}

static void side_close(struct side *side)
{
	LIST_REMOVE(side, link);
	side_close_endpoint(side);
	if (side->listener != NULL)
		OK(fi_close(&side->listener->fid));
	if (side->addresses != NULL)
		OK(fi_close(&side->addresses->fid));
	OK(fi_close(&side->completions->fid));
	OK(fi_close(&side->events->fid));
	OK(fi_close(&side->domain->fid));
	OK(fi_close(&side->fabric->fid));
	fi_freeinfo(side->info);
	free(side);
}

int sides_close(UNUSED void **state)
{
	while (!LIST_EMPTY(&sides))
		side_close(LIST_FIRST(&sides));
	while (buffer_count > 0)
		free(buffers[--buffer_count]);
	return 0;
}

void progress_since(uint64_t since_ns)
{
	struct side *side;

	assert_true(clock_now_ns() - since_ns < PATIENCE_MS * MILLISECOND_NS);
	LIST_FOREACH(side, &sides, link)
		fi_cq_read(side->completions, NULL, 0);
	usleep(100);
}

void progress_for(unsigned int milliseconds)
{
	for (uint64_t since = clock_now_ns();
	     clock_now_ns() < since + milliseconds * MILLISECOND_NS;)
		progress_since(since);
}

struct event next_event(struct side *side)
{
	struct event event = {0};
	size_t room = sizeof(struct fi_eq_cm_entry) + sizeof(event.data);
	struct fi_eq_cm_entry *entry = (void *)buffer_of(room, 0);
	uint64_t since = clock_now_ns();
	ssize_t result;

	while ((result = fi_eq_read(side->events, &event.kind, entry, room, 0)) == -FI_EAGAIN)
		progress_since(since);
	if (result == -FI_EAVAIL) {
		struct fi_eq_err_entry error = {.err_data = event.data,
						.err_data_size = sizeof(event.data)};

		assert_int_equal(fi_eq_readerr(side->events, &error, 0), sizeof(error));
		event.error = error.err;
		event.source = error.fid;
		event.length = error.err_data_size;
		return event;
	}
	assert_true(result >= (ssize_t)sizeof(*entry));
	event.source = entry->fid;
	event.info = entry->info;
	event.length = result - sizeof(*entry);
	memcpy(event.data, entry->data, event.length);
	return event;
}

void expect_event(struct side *side, uint32_t kind)
{
	struct event event = next_event(side);

	assert_int_equal(event.error, 0);
	assert_int_equal(event.kind, kind);
	assert_ptr_equal(event.source, &side->endpoint->fid);
}

struct fi_cq_err_entry next_completion(struct side *side)
{
	struct fi_cq_err_entry entry = {0};
	uint64_t since = clock_now_ns();
	ssize_t result;

	while ((result = fi_cq_read(side->completions, &entry, 1)) == -FI_EAGAIN)
		progress_since(since);
	if (result == -FI_EAVAIL)
		result = fi_cq_readerr(side->completions, &entry, 0);
	assert_int_equal(result, 1);
	return entry;
}

struct fi_cq_err_entry expect_completion(struct side *side, const void *context, int error)
{
	struct fi_cq_err_entry entry = next_completion(side);

	assert_int_equal(entry.err, error);
	assert_ptr_equal(entry.op_context, context);
	return entry;
}

void expect_no_completion(struct side *side)
{
	progress_for(20);
	assert_int_equal(fi_cq_read(side->completions, &(struct fi_cq_err_entry){0}, 1),
			 -FI_EAGAIN);
}

uint8_t *buffer_of(size_t length, unsigned int seed)
{
	uint8_t *bytes = memory_zeroed(length, 1);
	uint64_t state = seed;

	for (size_t at = 0; seed != 0 && at < length; at += sizeof(state)) {
		state = state * 6364136223846793005U + 1442695040888963407U; /* Knuth's */
		memcpy(bytes + at, &state, MIN(sizeof(state), length - at));
	}
	RESERVE(buffers, buffer_capacity, buffer_count + 1);
	buffers[buffer_count++] = bytes;
	return bytes;
}
