/* Asks the manager to look again, and waits for the map that results. */
#include "base/memory.h"
#include "discovery/state.h"

#define TIMEOUT_NS (30 * SECOND_NS)

static void finish(void *context)
{
	struct rediscovery *rediscovery = context;

	TAILQ_REMOVE(&rediscovery->discovery->rediscoveries, rediscovery, link);
	timer_cancel(&rediscovery->timeout);
	rediscovery->done(rediscovery);
}

static void pursue(struct rediscovery *rediscovery)
{
	struct discovery *discovery = rediscovery->discovery;
	struct writer request = {0};

	if (rediscovery->version != 0) {
		if (discovery->edition->version.number >= rediscovery->version) {
			rediscovery->failure = NULL;
			timer_set_now(&rediscovery->timeout);
		}
		return;
	}
	write_u32(&request, rediscovery->id);
	write_u8(&request, rediscovery->full);
	election_send_to_manager(discovery, MESSAGE_REQUEST, &request);
	free(request.data);
}

void rediscovery_start(struct discovery *discovery, struct rediscovery *rediscovery)
{
	rediscovery->discovery = discovery;
	rediscovery->id = ++discovery->question_count;
	rediscovery->failure = "the manager has not finished within 30 s";
	rediscovery->version = 0;
	TAILQ_INSERT_TAIL(&discovery->rediscoveries, rediscovery, link);
	timer_init(&rediscovery->timeout, discovery->loop->timers, finish, rediscovery);
	timer_set_after(&rediscovery->timeout, TIMEOUT_NS);
	pursue(rediscovery);
}

bool rediscovery_on_outcome(struct discovery *discovery, struct routed *outcome)
{
	uint32_t id = read_u32(&outcome->body);
	struct rediscovery *rediscovery;

	TAILQ_FOREACH(rediscovery, &discovery->rediscoveries, link) {
		if (rediscovery->id != id || rediscovery->version != 0)
			continue;
		rediscovery->version = read_u64(&outcome->body);
		rediscovery->node_count = read_u32(&outcome->body);
		rediscovery->probes = read_u32(&outcome->body);
		rediscovery->elapsed_ns = read_u64(&outcome->body);
		if (!reader_done(&outcome->body) || rediscovery->version == 0) {
			rediscovery->version = 0;
			return false;
		}
		pursue(rediscovery);
	}
	return true;
}

void rediscoveries_repeat(struct discovery *discovery)
{
	struct rediscovery *rediscovery;

	TAILQ_FOREACH(rediscovery, &discovery->rediscoveries, link)
		pursue(rediscovery);
}

void rediscovery_cancel(struct rediscovery *rediscovery, const char *cause)
{
	rediscovery->failure = cause;
	finish(rediscovery);
}
