/*
 * Two programs on two nodes, which use a stream or a group. The meddler has their submissions, and
 * scribbles on the rest of their rings, or has what their nodes say to each other.
 */
#include <sanitizer/asan_interface.h>

#include "base/memory.h"
#include "fuzz/harness/play.h"
#include "program/program.h"
#include "support/tcp_user.h"

#define USERS 2
#define SLOT ((uint64_t)RING_DIRECT_BYTES)
#define BUFFER_BYTES (3 * SLOT) /* the first slot has the pattern */
#define GUARD_BYTES (1 << 20)
#define STEPS_MAX 32
#define STEP_NS (40 * MICROSECOND_NS)
#define END_NS (5 * MILLISECOND_NS)
#define PORT 7
#define LISTENER 1	       /* the stream or group is handle 0 */
#define GRANTED_KEY UINT32_MAX /* stands for what RING_REGISTER has yielded */
#define SCRIBBLE RING_KINDS    /* a step that writes `key` at `offset` of the area */

struct user {
	struct program_host host;
	struct program *program; /* NULL once the node has ended it */
	uint32_t submitted;
	uint32_t reaped;
	bool answered[STEPS_MAX + EDITS_MAX];
	uint8_t kinds[STEPS_MAX + EDITS_MAX];
};

struct step {
	unsigned int user;
	struct ring_submission entry;
};

#define SCRIBBLE_ON(field, value)                                                             \
	{                                                                                     \
		.kind = SCRIBBLE, .offset = offsetof(struct ring_area, field), .key = (value) \
	}
#define BOTH(...)                   \
	{0, {__VA_ARGS__}},         \
	{                           \
		1,                  \
		{                   \
			__VA_ARGS__ \
		}                   \
	}

static const struct step stream_steps[] = {
	{1, {.kind = RING_LISTEN, .handle = LISTENER, .key = PORT}},
	{1, {.kind = RING_TAKE, .handle = LISTENER}},
	{0, SCRIBBLE_ON(notes[0].private_length, 3)},
	{0, {.kind = RING_CONNECT, .key = PORT}},
	{0, SCRIBBLE_ON(program_wants, WANT_ENTRIES)},
	{0, SCRIBBLE_ON(notes[0].peer, 0)},
	{1, {.kind = RING_ACCEPT}},
	{1, {.kind = RING_REGISTER, .key = RING_MAY_READ | RING_MAY_WRITE, .length = 2 * SLOT}},
	{0, {.kind = RING_SEND, .length = 100, .quiet = true}},
	{1, {.kind = RING_RECEIVE, .offset = SLOT, .length = 100}},
	{1, {.kind = RING_RECEIVE, .offset = 2 * SLOT, .length = SLOT}},
	{0, {.kind = RING_SEND, .length = SLOT / 2}},
	{0, {.kind = RING_WRITE, .length = 100, .key = GRANTED_KEY, .far_offset = SLOT}},
	{0, {.kind = RING_READ, .offset = SLOT, .length = 100, .key = GRANTED_KEY}},
	{1, {.kind = RING_CLOSE, .handle = LISTENER}},
	{1, {.kind = RING_DEREGISTER, .key = GRANTED_KEY}},
	BOTH(.kind = RING_CLOSE),
};

static const struct step group_steps[] = {
	{0, {.kind = RING_JOIN, .key = 0, .length = USERS}},
	{1, {.kind = RING_JOIN, .key = 1, .length = USERS}},
	BOTH(.kind = RING_WATCH),
	{0, SCRIBBLE_ON(roll.nodes[1], 0)},
	BOTH(.kind = RING_COLLECT, .collective = RING_ALLREDUCE, .length = 64, .far_offset = SLOT),
	BOTH(.kind = RING_COLLECT, .collective = RING_ALLTOALL, .length = 64, .far_offset = SLOT),
	BOTH(.kind = RING_COLLECT, .collective = RING_GATHER, .length = 64, .far_offset = SLOT),
	BOTH(.kind = RING_COLLECT, .collective = RING_BARRIER),
	BOTH(.kind = RING_CLOSE),
};

static struct {
	alignas(CACHE_LINE_BYTES) uint8_t bytes[RING_BUFFERS_OFFSET + BUFFER_BYTES + GUARD_BYTES];
} memories[USERS];
static struct user users[USERS];
static uint32_t granted_key;

static uint8_t *buffers_of(const struct user *user)
{
	return (uint8_t *)user->host.area + RING_BUFFERS_OFFSET;
}

static void ignore_bell(struct program_host *host UNUSED)
{
}

/* From here on the node must keep off the memory. */
static void on_end(struct program_host *host)
{
	CONTAINER_OF(host, struct user, host)->program = NULL;
	ASAN_POISON_MEMORY_REGION(host->area, sizeof(memories[0]));
}

static void attach(struct user *user, void *memory, const struct lab_member *member)
{
	struct ring_area *area = memory;
	struct error error;

	*user = (struct user){
		.host = {area, BUFFER_BYTES, 1, "fuzz", ignore_bell, on_end},
	};
	ASAN_POISON_MEMORY_REGION(memory, sizeof(memories[0]));
	ASAN_UNPOISON_MEMORY_REGION(area, sizeof(*area));
	ASAN_UNPOISON_MEMORY_REGION(buffers_of(user), BUFFER_BYTES);
	memset(area, 0, sizeof(*area));
	memset(buffers_of(user), 0, BUFFER_BYTES);
	memcpy(buffers_of(user), tcp_user_pattern(0), SLOT / 2);
	area->roll = (struct ring_roll){"group", {"n1", "n2"}};
	area->notes[0] = (struct ring_note){.peer = "n2"};
	user->program = program_new(lab_node(member)->lcores[0].programs, &user->host, &error);
	assert_non_null(user->program);
}

static void submit(void *context, const uint8_t *data, size_t length)
{
	struct user *user = context;
	struct reader fields = reader_of(data, length);
	struct ring_submission entry = {.tag = user->submitted, .kind = read_u8(&fields)};
	struct ring_area *area = user->host.area;

	entry.handle = read_u8(&fields);
	entry.key = read_u32(&fields);
	entry.offset = read_u64(&fields);
	entry.length = read_u64(&fields);
	entry.far_offset = read_u64(&fields);
	read_bytes(&fields, &entry.quiet,
		   offsetof(struct ring_submission, unused) -
			   offsetof(struct ring_submission, quiet));
	if (entry.kind == SCRIBBLE) {
		memcpy((uint8_t *)area + entry.offset % (sizeof(*area) - sizeof(entry.key)),
		       &entry.key, sizeof(entry.key));
	} else {
		user->kinds[user->submitted] = entry.kind;
		area->submissions[user->submitted++] = entry;
		area->submitted = user->submitted;
	}
	program_wake(user->program);
}

/* The meddler's fields are big-endian. */
static void take_step(const struct step *step, bool is_tapped)
{
	const struct ring_submission *entry = &step->entry;
	struct user *user = &users[step->user];
	struct writer fields = {0};

	write_u8(&fields, entry->kind);
	write_u8(&fields, entry->handle);
	write_u32(&fields, entry->key == GRANTED_KEY ? granted_key : entry->key);
	write_u64(&fields, entry->offset);
	write_u64(&fields, entry->length);
	write_u64(&fields, entry->far_offset);
	write_bytes(&fields, &entry->quiet,
		    offsetof(struct ring_submission, unused) -
			    offsetof(struct ring_submission, quiet));
	if (user->program != NULL &&
	    !(is_tapped && meddle(NULL, reader_of(fields.data, fields.length), submit, user)))
		submit(user, fields.data, fields.length);
	free(fields.data);
}

/* A program that has scribbled can't trust its completions. */
static void reap(struct user *user, bool is_tapped)
{
	struct ring_area *area = user->host.area;

	while (user->program != NULL && area->completed != user->reaped &&
	       !(is_tapped && meddler.altered)) {
		const struct ring_completion *completion = &area->completions[user->reaped++];

		assert_true(completion->tag < user->submitted);
		assert_false(user->answered[completion->tag]);
		assert_true(meddler.disturbed ? completion->status <= 0 : completion->status == 0);
		user->answered[completion->tag] = true;
		if (user->kinds[completion->tag] == RING_REGISTER)
			granted_key = completion->value;
		area->reaped = user->reaped;
	}
}

static void act(struct lab *lab, const struct step *steps, size_t count, bool is_tapped)
{
	granted_key = 0;
	for (size_t i = 0; i < USERS; i++)
		attach(&users[i], &memories[i], &lab->members[i]);
	for (size_t i = 0; i <= count; i++) {
		if (i < count)
			take_step(&steps[i], is_tapped);
		lab_run(lab, i < count ? STEP_NS : END_NS);
		reap(&users[0], is_tapped);
		reap(&users[1], is_tapped);
	}
	for (struct user *user = users; user < users + USERS; user++) {
		assert_true(meddler.disturbed || user->reaped == user->submitted);
		if (user->program != NULL)
			program_end(user->program, "has ended");
	}
	lab_run(lab, END_NS);
	assert_true(users[0].program == NULL && users[1].program == NULL);
}

static void submit_to_stream(struct lab *lab)
{
	act(lab, stream_steps, ARRAY_SIZE(stream_steps), true);
}

static void submit_to_group(struct lab *lab)
{
	act(lab, group_steps, ARRAY_SIZE(group_steps), true);
}

static void use_stream(struct lab *lab)
{
	act(lab, stream_steps, ARRAY_SIZE(stream_steps), false);
}

static const struct play plays[] = {
	{"switch:2", "show programs", ARRAY_SIZE(stream_steps), .act = submit_to_stream},
	{"switch:2", "show programs", ARRAY_SIZE(group_steps), .act = submit_to_group},
	{"switch:2", "show programs", 4, 1U << SERVICE_PROGRAM, .act = use_stream},
};

static void run(struct reader input)
{
	play_run(plays, ARRAY_SIZE(plays), input);
}

static void sow(struct seeds *seeds)
{
	meddler_sow(seeds, ARRAY_SIZE(plays));
}

const struct part rings_part = {run, sow, .has_edits = true};
