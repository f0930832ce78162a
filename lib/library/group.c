/* A program's groups. */
#include <stdio.h>

#include "library/internal.h"

struct weft_group {
	struct handle handle;
	unsigned int size;
	unsigned int rank;
};

/* How many parts each buffer has. */
enum parts {
	NONE,
	ONE,
	ALL,
	ONE_AT_ROOT,
	ALL_AT_ROOT,
};

static const struct {
	enum parts sent, received;
} shapes[RING_COLLECTIVES] = {
	[RING_BARRIER] = {NONE, NONE},	     [RING_BROADCAST] = {NONE, ONE},
	[RING_SCATTER] = {ALL_AT_ROOT, ONE}, [RING_GATHER] = {ONE, ALL_AT_ROOT},
	[RING_ALLGATHER] = {ONE, ALL},	     [RING_ALLTOALL] = {ALL, ALL},
	[RING_REDUCE] = {ONE, ONE_AT_ROOT},  [RING_ALLREDUCE] = {ONE, ONE},
};

static const uint8_t type_sizes[] = {
	[WEFT_INT8] = 1,  [WEFT_UINT8] = 1,  [WEFT_INT16] = 2, [WEFT_UINT16] = 2,
	[WEFT_INT32] = 4, [WEFT_UINT32] = 4, [WEFT_INT64] = 8, [WEFT_UINT64] = 8,
	[WEFT_FLOAT] = 4, [WEFT_DOUBLE] = 8,
};

static int write_roll(struct ring_roll *roll, const char *name, const char *const *nodes,
		      unsigned int size)
{
	if (size > WEFT_MEMBERS_MAX)
		return fail(-EINVAL, "a group is limited to %d members", WEFT_MEMBERS_MAX);
	if (snprintf(roll->name, WEFT_NAME_SIZE, "%s", name) >= WEFT_NAME_SIZE)
		return fail(-EINVAL, "a group's name is limited to %d bytes", WEFT_NAME_SIZE - 1);
	for (unsigned int i = 0; i < size; i++) {
		if (check_node_name(nodes[i]) != 0)
			return -EINVAL;
		snprintf(roll->nodes[i], WEFT_NAME_SIZE, "%s", nodes[i]);
	}
	return 0;
}

struct weft_group *weft_join(struct weft *weft, const char *name, const char *const *nodes,
			     unsigned int size, unsigned int rank, void *context)
{
	const struct ring_submission entry = {.kind = RING_JOIN, .length = size, .key = rank};

	if (write_roll(&weft->area->roll, name, nodes, size) != 0)
		return NULL;

	struct weft_group *group = handle_new(weft, sizeof(*group), context);

	if (group == NULL)
		return NULL;

	int status = handle_call(&group->handle, entry, NULL);

	if (status != 0)
		return handle_abandon(&group->handle, status);
	group->size = size;
	group->rank = rank;
	handle_watch(&group->handle, (struct ring_submission){.kind = RING_WATCH}, WEFT_JOINED,
		     context);
	return group;
}

void weft_leave(struct weft_group *group)
{
	handle_close(&group->handle);
}

/* A buffer of an operation. */
struct extent {
	uint64_t offset, length;
	uint64_t own_offset; /* of this member's part */
};

static int locate(const struct weft_group *group, const struct ring_submission *entry,
		  const void *buffer, enum parts parts, struct extent *extent)
{
	bool unused = parts == NONE || (parts >= ONE_AT_ROOT && group->rank != entry->key);
	bool whole = parts == ALL || parts == ALL_AT_ROOT;
	/* A longer part lies outside the buffers too, and this one cannot overflow. */
	uint64_t part = unused ? 0 : MIN(entry->length, WEFT_MEMORY_MAX + 1);

	extent->length = whole ? group->size * part : part;

	int status = buffer_offset(group->handle.weft, buffer, extent->length, &extent->offset);

	extent->own_offset = extent->offset + (whole ? group->rank * part : 0);
	return status;
}

static bool clash(const struct extent *a, const struct extent *b, uint64_t part)
{
	bool in_place = MIN(a->length, b->length) == part && a->own_offset == b->own_offset;

	return !in_place &&
	       MAX(a->offset, b->offset) < MIN(a->offset + a->length, b->offset + b->length);
}

/*
 * Whatever the node would refuse is refused here. By the time that its answer came, the program
 * might have started the next operation, which the other members would take for this one.
 */
static int start(struct weft_group *group, struct ring_submission entry, const void *sent,
		 void *received, void *context)
{
	struct extent from, to;

	if (entry.key >= group->size)
		return fail(-EINVAL, "a group of %u has no member %u", group->size, entry.key);
	if (locate(group, &entry, sent, shapes[entry.collective].sent, &from) != 0 ||
	    locate(group, &entry, received, shapes[entry.collective].received, &to) != 0)
		return -EFAULT;
	if (clash(&from, &to, entry.length))
		return fail(-EINVAL,
			    "the two buffers overlap, other than in this member's own part");
	entry.kind = RING_COLLECT;
	entry.offset = from.offset;
	entry.far_offset = to.offset;
	return handle_start(&group->handle, entry, WEFT_COLLECTED, context);
}

static struct ring_submission call_of(enum ring_collective collective, size_t length,
				      unsigned int root)
{
	return (struct ring_submission){.collective = collective, .length = length, .key = root};
}

int weft_barrier(struct weft_group *group, void *context)
{
	return start(group, call_of(RING_BARRIER, 0, 0), NULL, NULL, context);
}

int weft_broadcast(struct weft_group *group, void *buffer, size_t length, unsigned int root,
		   void *context)
{
	return start(group, call_of(RING_BROADCAST, length, root), NULL, buffer, context);
}

int weft_scatter(struct weft_group *group, const void *parts, void *part, size_t length,
		 unsigned int root, void *context)
{
	return start(group, call_of(RING_SCATTER, length, root), parts, part, context);
}

int weft_gather(struct weft_group *group, const void *part, void *parts, size_t length,
		unsigned int root, void *context)
{
	return start(group, call_of(RING_GATHER, length, root), part, parts, context);
}

int weft_allgather(struct weft_group *group, const void *part, void *parts, size_t length,
		   void *context)
{
	return start(group, call_of(RING_ALLGATHER, length, 0), part, parts, context);
}

int weft_alltoall(struct weft_group *group, const void *outgoing, void *incoming, size_t length,
		  void *context)
{
	return start(group, call_of(RING_ALLTOALL, length, 0), outgoing, incoming, context);
}

/* Turns the entry's count of elements into bytes. */
static int set_arithmetic(struct ring_submission *entry, enum weft_type type,
			  enum weft_reduction reduction)
{
	if ((unsigned int)type >= ARRAY_SIZE(type_sizes) || (unsigned int)reduction > WEFT_PRODUCT)
		return fail(-EINVAL, "there is no such type or reduction");
	entry->type = type;
	entry->reduction = reduction;
	entry->length = MIN(entry->length, WEFT_MEMORY_MAX + 1) * type_sizes[type];
	return 0;
}

int weft_reduce(struct weft_group *group, const void *values, void *result, size_t count,
		enum weft_type type, enum weft_reduction reduction, unsigned int root,
		void *context)
{
	struct ring_submission entry = call_of(RING_REDUCE, count, root);
	int status = set_arithmetic(&entry, type, reduction);

	return status != 0 ? status : start(group, entry, values, result, context);
}

int weft_allreduce(struct weft_group *group, const void *values, void *result, size_t count,
		   enum weft_type type, enum weft_reduction reduction, void *context)
{
	struct ring_submission entry = call_of(RING_ALLREDUCE, count, 0);
	int status = set_arithmetic(&entry, type, reduction);

	return status != 0 ? status : start(group, entry, values, result, context);
}
