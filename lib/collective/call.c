#include "collective/call.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

#include "base/memory.h"
#include "collective/fold.h"
#include "schedule/planner.h"

/* All that goes to the leader, or comes from it. One more hop would take about as long. */
#define SMALL_BYTES 16384

static const struct semantics semantics[PLAN_OPERATION_COUNT] = {
	[PLAN_BROADCAST] = {.from_root = true},
	[PLAN_SCATTER] = {.from_root = true, .personal = true},
	[PLAN_GATHER] = {.to_root = true, .collects = true},
	[PLAN_ALLGATHER] = {.collects = true},
	[PLAN_ALLTOALL] = {.personal = true, .collects = true},
	[PLAN_REDUCE] = {.to_root = true, .reduces = true},
	[PLAN_ALLREDUCE] = {.reduces = true},
};

const struct semantics *call_semantics(const struct collective_call *call)
{
	return &semantics[call->operation];
}

struct collective_call call_normalize(const struct collective_call *call)
{
	bool reduces = call_semantics(call)->reduces;

	return (struct collective_call){
		.operation = call->operation,
		.root = plan_has_root(call->operation) ? call->root : 0,
		.type = reduces ? call->type : COLLECTIVE_INT8,
		.reduction = reduces ? call->reduction : COLLECTIVE_SUM,
		.bytes = call->operation == PLAN_BARRIER ? 0 : call->bytes,
		.send = call->operation == PLAN_BROADCAST ? call->receive : call->send,
		.receive = call->receive,
	};
}

bool call_gives(const struct collective_call *call, uint32_t rank)
{
	return !call_semantics(call)->from_root || rank == call->root;
}

bool call_takes(const struct collective_call *call, uint32_t rank)
{
	return !call_semantics(call)->to_root || rank == call->root;
}

bool call_is_answered(const struct collective_call *call, uint32_t rank)
{
	return call_takes(call, rank) && (call->operation != PLAN_BROADCAST || rank != call->root);
}

uint64_t call_given(const struct collective_call *call, uint32_t size)
{
	return call->bytes * (call_semantics(call)->personal ? size : 1);
}

uint64_t call_taken(const struct collective_call *call, uint32_t size)
{
	return call->bytes * (call_semantics(call)->collects ? size : 1);
}

bool call_is_small(const struct collective_call *call, uint32_t size)
{
	const struct semantics *kind = call_semantics(call);

	return call_given(call, size) * (kind->from_root ? 1 : size) <= SMALL_BYTES &&
	       call_taken(call, size) * (kind->to_root ? 1 : size) <= SMALL_BYTES;
}

static bool check_fields(const struct collective_call *call, uint32_t size, struct error *error)
{
	if (call->root >= size)
		return error_set(error, "there is no rank %u to be the root: they are 0 to %u",
				 call->root, size - 1);
	if ((unsigned int)call->type >= COLLECTIVE_TYPE_COUNT)
		return error_set(error, "there is no type %u", call->type);
	if ((unsigned int)call->reduction >= COLLECTIVE_REDUCTION_COUNT)
		return error_set(error, "there is no reduction %u", call->reduction);
	if (call->bytes > COLLECTIVE_BYTES_MAX)
		return error_set(error,
				 "a block has at most 64 GiB, and this has %" PRIu64 " bytes",
				 call->bytes);
	if (call->bytes % fold_type_size(call->type) != 0)
		return error_set(error, "%" PRIu64 " bytes are not a whole number of %s",
				 call->bytes, fold_type_name(call->type));
	return true;
}

bool collective_check(const struct collective_call *call, uint32_t size, uint32_t rank,
		      struct collective_extent *extent, struct error *error)
{
	if ((unsigned int)call->operation >= PLAN_OPERATION_COUNT)
		return error_set(error, "there is no operation %u", call->operation);

	struct collective_call normal = call_normalize(call);
	bool sends = call_gives(&normal, rank) && call->operation != PLAN_BROADCAST;

	*extent = (struct collective_extent){
		.send = sends ? call_given(&normal, size) : 0,
		.receive = call_takes(&normal, rank) ? call_taken(&normal, size) : 0,
	};
	return check_fields(&normal, size, error);
}

bool call_check_buffers(const struct collective_call *call, uint32_t rank,
			struct collective_extent extent, struct error *error)
{
	const struct semantics *kind = call_semantics(call);
	uintptr_t send = (uintptr_t)call->send;
	uintptr_t receive = (uintptr_t)call->receive;
	uint64_t own = rank * call->bytes;

	if ((extent.send > 0 && send == 0) || (extent.receive > 0 && receive == 0))
		return error_set(error, "the %s lacks a buffer",
				 plan_operation_name(call->operation));
	if (MAX(send, receive) >= MIN(send + extent.send, receive + extent.receive))
		return true;
	if (!(kind->personal && kind->collects && extent.send > call->bytes) &&
	    send + (kind->personal ? own : 0) == receive + (kind->collects ? own : 0))
		return true;
	return error_set(error,
			 "the buffers of the %s overlap, other than in the member's own block",
			 plan_operation_name(call->operation));
}

bool call_equal(const struct collective_call *a, const struct collective_call *b)
{
	return a->operation == b->operation && a->root == b->root && a->type == b->type &&
	       a->reduction == b->reduction && a->bytes == b->bytes;
}

void call_encode(struct writer *writer, const struct collective_call *call)
{
	write_u8(writer, call->operation);
	write_u8(writer, call->type);
	write_u8(writer, call->reduction);
	write_u16(writer, call->root);
	write_u64(writer, call->bytes);
}

uint64_t call_digest(const struct collective_call *call, uint64_t seed)
{
	struct writer writer = {0};

	call_encode(&writer, call);
	seed = XXH3_64bits_withSeed(writer.data, writer.length, seed);
	free(writer.data);
	return seed;
}

bool call_decode(struct reader *reader, uint32_t size, struct collective_call *call)
{
	struct collective_call read = {0};
	struct error error;

	read.operation = read_u8(reader);
	read.type = read_u8(reader);
	read.reduction = read_u8(reader);
	read.root = read_u16(reader);
	read.bytes = read_u64(reader);
	if (reader->failed || read.operation >= PLAN_OPERATION_COUNT)
		return false;
	*call = call_normalize(&read);
	return check_fields(call, size, &error);
}

char *call_describe(const struct collective_call *call)
{
	char arithmetic[32] = "";
	char root[32] = "";

	if (call->operation == PLAN_BARRIER)
		return string_copy("barrier");
	if (call_semantics(call)->reduces)
		snprintf(arithmetic, sizeof(arithmetic), " (%s of %s)",
			 fold_reduction_name(call->reduction), fold_type_name(call->type));
	if (plan_has_root(call->operation))
		snprintf(root, sizeof(root), " with root %u", call->root);
	return string_format("%s of %" PRIu64 " bytes%s%s", plan_operation_name(call->operation),
			     call->bytes, arithmetic, root);
}
