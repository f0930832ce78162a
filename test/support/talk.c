#include "support/talk.h"

#include "base/memory.h"
#include "support/test.h"

#define PATTERN_STARTS 4093

/* Message n is a piece of this, from a place that depends on n. */
static const uint8_t *bytes_of(uint64_t number)
{
	static uint8_t pattern[STREAM_MESSAGE_MAX + PATTERN_STARTS];
	static bool filled;
	struct random random = random_seeded(1);

	if (!filled)
		random_fill(&random, pattern, sizeof(pattern));
	filled = true;
	return pattern + number % PATTERN_STARTS;
}

static size_t size_of(const struct talker *talker, uint64_t number)
{
	struct random random = random_seeded(number);

	if (talker->size > 0)
		return talker->size;
	return random_below(&random, (talker->size_limit >> random_below(&random, 10)) + 1);
}

void talker_send(struct talker *talker)
{
	while (talker->sent < talker->to_send &&
	       (talker->ignores_room || stream_room(talker->stream) > 0)) {
		size_t size = size_of(talker, talker->sent);
		size_t head = MIN(size, talker->sent % 40);
		uint8_t *bytes = (uint8_t *)bytes_of(talker->sent++);
		const struct iovec parts[] = {{bytes, head}, {bytes + head, size - head}};

		stream_send(talker->stream, parts, ARRAY_SIZE(parts));
	}
	if (talker->closes && talker->sent == talker->to_send) {
		stream_close(talker->stream);
		talker->stream = NULL;
	}
}

static void on_message(void *context, const uint8_t *data, size_t length)
{
	struct talker *talker = context;
	uint64_t now_ns = talk_now_ns(talker->talk);

	assert_non_null(talker->stream);
	assert_int_equal(length, size_of(talker, talker->received));
	assert_true(length == 0 || memcmp(data, bytes_of(talker->received), length) == 0);
	if (talker->received++ > 0)
		talker->longest_pause_ns =
			MAX(talker->longest_pause_ns, now_ns - talker->received_ns);
	talker->received_bytes += length;
	talker->received_ns = now_ns;
	if (talker->echoes) {
		talker->to_send++;
		talker_send(talker);
	}
}

static void on_writable(void *context)
{
	talker_send(context);
}

static void on_closed(void *context, const char *cause)
{
	struct talker *talker = context;

	assert_non_null(talker->stream);
	talker->stream = NULL;
	talker->cause = cause != NULL ? string_copy(cause) : NULL;
}

static void on_completed(void *context)
{
	struct talker *talker = context;

	talker->completions++;
}

static const struct stream_handlers handlers = {on_message, on_writable, on_closed, on_completed};

static void on_accept(void *context, struct stream *stream)
{
	struct talk *talk = context;
	struct talker *talker = memory_copy(&talk->model, sizeof(*talker));

	RESERVE(talk->accepted, talk->accepted_capacity, talk->accepted_count + 1);
	talk->accepted[talk->accepted_count++] = talker;
	talker->talk = talk;
	talker->stream = stream;
	stream_adopt(stream, &handlers, talker);
	talker_send(talker);
}

struct talker *talk_open(struct talk *talk, unsigned int host, const char *peer, uint8_t home,
			 struct talker model)
{
	struct talker *talker = memory_copy(&model, sizeof(model));

	RESERVE(talk->opened, talk->opened_capacity, talk->opened_count + 1);
	talk->opened[talk->opened_count++] = talker;
	talker->talk = talk;
	talker->stream = stream_open(talk->hosts[host][0].streams, peer, SERVICE_PERF, home,
				     &handlers, talker);
	talker_send(talker);
	return talker;
}

struct talker *talk_accepted(struct talk *talk, size_t count)
{
	TALK_AWAIT(talk, talk->accepted_count >= count, 3 * SECOND_NS);
	return talk->accepted[count - 1];
}

static void add_layers(struct talk *talk, unsigned int index)
{
	struct fixture_host *host = &talk->fixture->hosts[index];

	for (unsigned int i = 0; i < talk->fixture->config.lcores; i++) {
		struct talk_lcore *lcore = &talk->hosts[index][i];

		lcore->tcp = tcp_new(host->lcores[i].net);
		lcore->streams = streams_new(host->lcores[i].net, lcore->tcp,
					     host->lcores[i].neighbours, &host->key);
		streams_serve(lcore->streams, SERVICE_PERF, on_accept, talk);
	}
}

static void free_layers(struct talk *talk, unsigned int host)
{
	for (unsigned int i = 0; i < talk->fixture->config.lcores; i++) {
		streams_free(talk->hosts[host][i].streams);
		tcp_free(talk->hosts[host][i].tcp);
	}
}

static void set_ports(struct talk *talk, unsigned int host, enum wire_state state)
{
	for (unsigned int rail = 0; rail < talk->fixture->config.rails; rail++)
		wire_set_state(talk_port(talk, host, rail), state);
}

void talk_stop(struct talk *talk, unsigned int host)
{
	set_ports(talk, host, WIRE_SILENT);
	free_layers(talk, host);
	fixture_stop(&talk->fixture->hosts[host]);
}

void talk_start(struct talk *talk, unsigned int host)
{
	set_ports(talk, host, WIRE_WHOLE);
	fixture_start(&talk->fixture->hosts[host]);
	add_layers(talk, host);
}

struct talk *talk_new(struct fixture_config config)
{
	struct talk *talk = NEW(struct talk);

	config.neighbours = true;
	talk->fixture = fixture_new(&config);
	talk->hosts = memory_zeroed(talk->fixture->config.hosts, sizeof(*talk->hosts));
	for (unsigned int host = 0; host < talk->fixture->config.hosts; host++)
		add_layers(talk, host);
	fixture_meet(talk->fixture);
	return talk;
}

static void free_talkers(struct talker **talkers, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		free(talkers[i]->cause);
		free(talkers[i]);
	}
	free(talkers);
}

void talk_free(struct talk *talk)
{
	for (unsigned int host = 0; host < talk->fixture->config.hosts; host++)
		if (talk->fixture->hosts[host].stack != NULL)
			free_layers(talk, host);
	fixture_free(talk->fixture);
	free_talkers(talk->accepted, talk->accepted_count);
	free_talkers(talk->opened, talk->opened_count);
	free(talk->hosts);
	free(talk);
}
