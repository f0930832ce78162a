/* Sends the unicast hellos: answers, and questions that are repeated until they are answered. */
#include "base/memory.h"
#include "net/hello_internal.h"

/*
 * When a node joins a large rail, all the others owe it an answer. Each waits a random part of
 * SPREAD_NS for every link that it has, then sends what it owes in random order and small batches.
 */
#define SPREAD_NS (50 * MICROSECOND_NS)
#define BATCH 32
#define RETRY_NS (50 * MILLISECOND_NS)
#define CABLE_RETRY_NS (15 * MILLISECOND_NS) /* and a round trip */

static void speak(struct hellos *hellos, struct link *link);

static uint64_t spread_ns(const struct hellos *hellos)
{
	return HASH_COUNT(hellos->links) * SPREAD_NS;
}

static bool must_ask(const struct link *link)
{
	return link->doubted || link->wants_peers || !full_size_is_settled(&link->full_size);
}

static void stop_waiting(struct hellos *hellos, struct link *link)
{
	if (link->retry_ns != 0)
		TAILQ_REMOVE(&hellos->waiting, link, waiting);
	link->retry_ns = 0;
}

static void remove_due(struct hellos *hellos, struct link *link)
{
	struct link *last = hellos->due[--hellos->due_count];

	hellos->due[link->due_index] = last;
	last->due_index = link->due_index;
	link->is_due = false;
}

void exchange_forget(struct hellos *hellos, struct link *link)
{
	stop_waiting(hellos, link);
	if (link->is_due)
		remove_due(hellos, link);
}

void exchange_update(struct hellos *hellos, struct link *link)
{
	if (!must_ask(link))
		stop_waiting(hellos, link);
	if (link->is_due || (link->requests == 0 && (!must_ask(link) || link->retry_ns != 0)))
		return;
	if (link_is_on_cable(hellos, link)) {
		speak(hellos, link);
		return;
	}
	hellos->due = memory_reserve(hellos->due, &hellos->due_capacity, hellos->due_count + 1,
				     sizeof(struct link *));
	link->is_due = true;
	link->due_index = hellos->due_count;
	hellos->due[hellos->due_count++] = link;
	if (!timer_is_set(&hellos->due_timer))
		timer_set_after(&hellos->due_timer,
				random_below(&hellos->loop->random, spread_ns(hellos)));
}

void exchange_doubt(struct hellos *hellos, struct link *link, uint8_t tries)
{
	link->doubted = true;
	link->tries_left = tries;
	stop_waiting(hellos, link);
	exchange_update(hellos, link);
}

static void start_waiting(struct hellos *hellos, struct link *link)
{
	bool hurries = link_is_on_cable(hellos, link) && !link->has_rival;
	struct link *before = TAILQ_LAST(&hellos->waiting, link_queue);

	link->retry_ns = loop_now_ns(hellos->loop) + (hurries ? CABLE_RETRY_NS + link->round_trip_ns
							      : RETRY_NS + 2 * spread_ns(hellos));
	while (hurries && before != NULL && before->retry_ns > link->retry_ns)
		before = TAILQ_PREV(before, link_queue, waiting);
	if (before != NULL)
		TAILQ_INSERT_AFTER(&hellos->waiting, before, link, waiting);
	else
		TAILQ_INSERT_HEAD(&hellos->waiting, link, waiting);
	timer_set_by(&hellos->retry_timer, link->retry_ns);
}

/* Returns the flags of a question, and awaits its answer. */
static uint8_t ask(struct hellos *hellos, struct link *link)
{
	uint8_t flags = HELLO_ASKS | (link->wants_peers ? HELLO_ASKS_PEERS : 0);

	if (full_size_ask(&link->full_size))
		flags |= HELLO_ASKS_FULL_SIZE;
	link->wants_peers = false;
	if (link->doubted)
		link->tries_left--;
	start_waiting(hellos, link);
	return flags;
}

/* Names every other neighbour on the same port, in as many hellos as it takes. */
static void introduce(struct hellos *hellos, const struct link *to, struct hello hello)
{
	struct hello_address addresses[HELLO_INTRODUCTIONS_MAX];

	hello.introductions = addresses;
	for (const struct link *link = hellos->links; link != NULL; link = link->hh.next) {
		if (link != to && link->neighbour != NULL &&
		    link->endpoint.port == to->endpoint.port)
			addresses[hello.introduction_count++] = (struct hello_address){
				link->endpoint.address, rte_cpu_to_be_16(link->endpoint.udp_port)};
		if (hello.introduction_count == ARRAY_SIZE(addresses) ||
		    (link->hh.next == NULL && hello.introduction_count > 0)) {
			hello_send(hellos, &to->endpoint, &hello);
			hello.introduction_count = 0;
		}
	}
}

static void speak(struct hellos *hellos, struct link *link)
{
	struct hello hello = {
		.flags = full_size_fails_here(&link->full_size) ? HELLO_MTU_PROBLEM : 0,
		.answer = link->challenge,
	};

	if (link->requests & HELLO_ASKS_PEERS)
		introduce(hellos, link, hello);
	if (link->requests & HELLO_ASKS_FULL_SIZE)
		hello.size = full_size_of(link->mtu);
	if (must_ask(link) && link->retry_ns == 0)
		hello.flags |= ask(hellos, link);
	link->requests = 0;
	hello_send(hellos, &link->endpoint, &hello);
}

static void send_batch(void *context)
{
	struct hellos *hellos = context;
	struct random order = random_seeded(random_u64(&hellos->loop->random));

	for (size_t i = 0; i < BATCH && hellos->due_count > 0; i++) {
		struct link *link = hellos->due[random_below(&order, hellos->due_count)];

		remove_due(hellos, link);
		speak(hellos, link);
	}
	if (hellos->due_count > 0)
		timer_set_after(&hellos->due_timer, BATCH * SPREAD_NS);
}

static void retry(void *context)
{
	struct hellos *hellos = context;
	struct link *link;

	while ((link = TAILQ_FIRST(&hellos->waiting)) != NULL &&
	       link->retry_ns <= loop_now_ns(hellos->loop)) {
		stop_waiting(hellos, link);
		if (!link->doubted)
			link_doubt(hellos, link);
		else if (link->tries_left > 0)
			exchange_update(hellos, link);
		else
			link_give_up(hellos, link);
	}
	if (link != NULL)
		timer_set(&hellos->retry_timer, link->retry_ns);
}

void exchange_init(struct hellos *hellos)
{
	TAILQ_INIT(&hellos->waiting);
	timer_init(&hellos->due_timer, hellos->loop->timers, send_batch, hellos);
	timer_init(&hellos->retry_timer, hellos->loop->timers, retry, hellos);
}

void exchange_stop(struct hellos *hellos)
{
	timer_cancel(&hellos->due_timer);
	timer_cancel(&hellos->retry_timer);
}
