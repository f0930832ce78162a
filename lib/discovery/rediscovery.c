/* Asks the manager to look again, and waits for the map that results. */
#include "base/memory.h"
#include "discovery/state.h"

/* The manager, or the way there, may change meanwhile. It knows a request that it has in hand. */
#define REPEAT_NS (500 * MILLISECOND_NS)
#define REPEATS_MAX 60

static void finish(struct rediscovery *rediscovery, const char *failure)
{
	TAILQ_REMOVE(&rediscovery->discovery->rediscoveries, rediscovery, link);
	timer_cancel(&rediscovery->timer);
	rediscovery->failure = failure;
	rediscovery->done(rediscovery);
}

static bool is_over(const struct rediscovery *rediscovery)
{
	return rediscovery->version != 0 &&
	       rediscovery->discovery->edition->version.number >= rediscovery->version;
}

static void ask(struct rediscovery *rediscovery)
{
	struct writer request = {0};

	write_u32(&request, rediscovery->id);
	write_u8(&request, rediscovery->full);
	election_send_to_manager(rediscovery->discovery, MESSAGE_REQUEST, &request);
	free(request.data);
}

static void pursue(void *context)
{
	struct rediscovery *rediscovery = context;

	if (is_over(rediscovery)) {
		finish(rediscovery, NULL);
	} else if (rediscovery->repeats++ == REPEATS_MAX) {
		finish(rediscovery, "the manager has not finished within 30 s");
	} else {
		timer_set_after(&rediscovery->timer, REPEAT_NS);
		if (rediscovery->version == 0)
			ask(rediscovery);
	}
}

void rediscovery_start(struct discovery *discovery, struct rediscovery *rediscovery)
{
	rediscovery->discovery = discovery;
	rediscovery->id = ++discovery->question_count;
	rediscovery->version = 0;
	rediscovery->repeats = 0;
	TAILQ_INSERT_TAIL(&discovery->rediscoveries, rediscovery, link);
	timer_init(&rediscovery->timer, discovery->loop->timers, pursue, rediscovery);
	pursue(rediscovery);
}

void rediscovery_cancel(struct rediscovery *rediscovery, const char *cause)
{
	finish(rediscovery, cause);
}

void rediscoveries_on_map(struct discovery *discovery)
{
	struct rediscovery *rediscovery;

	TAILQ_FOREACH(rediscovery, &discovery->rediscoveries, link)
		if (is_over(rediscovery))
			timer_set_now(&rediscovery->timer);
}

bool rediscovery_on_outcome(struct discovery *discovery, struct routed *outcome)
{
	uint32_t id = read_u32(&outcome->body);
	uint64_t version = read_u64(&outcome->body);
	uint32_t node_count = read_u32(&outcome->body);
	uint32_t probes = read_u32(&outcome->body);
	uint64_t elapsed_ns = read_u64(&outcome->body);
	struct rediscovery *rediscovery;

	if (!reader_done(&outcome->body))
		return false;
	TAILQ_FOREACH(rediscovery, &discovery->rediscoveries, link) {
		if (rediscovery->id != id)
			continue;
		rediscovery->version = version;
		rediscovery->node_count = node_count;
		rediscovery->probes = probes;
		rediscovery->elapsed_ns = elapsed_ns;
	}
	rediscoveries_on_map(discovery);
	return true;
}
