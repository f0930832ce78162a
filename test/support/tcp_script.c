#include "test/support/tcp_script.h"

#include "base/memory.h"
#include "test/support/test.h"

#define ROUND_TRIP_NS (100 * MICROSECOND_NS)

static void hear(void *context, const struct ip_segment *packet)
{
	struct script *script = context;
	size_t index = MIN(script->heard_count, SCRIPT_HEARD_MAX - 1);
	struct segment *segment = &script->heard[index];

	*segment = (struct segment){.sacks = script->heard_sacks[index]};
	assert_true(segment_decode_ip(segment, packet));
	if (segment->destination_port != script->peer_port)
		return;
	if (segment->flags & RTE_TCP_SYN_FLAG)
		script->our_initial = segment->sequence;
	segment->sequence -= script->our_initial;
	segment->ack -= script->peer_initial;
	for (unsigned int i = 0; i < segment->sack_count; i++) {
		segment->sacks[i].start -= script->peer_initial;
		segment->sacks[i].end -= script->peer_initial;
	}
	script->heard_count++;
}

int script_listen(void **state)
{
	struct script *script = *state = NEW(struct script);

	script->fixture = fixture_new(&(struct fixture_config){.no_offloads = true});
	script->user = (struct tcp_user){.net = script->fixture->hosts[0].net, .keeps_open = true};
	script->tcp = tcp_new(script->user.net);
	script->peer_port = 1;
	script->peer_initial = UINT32_MAX - SCRIPT_MSS;
	tcp_listen(script->tcp, SCRIPT_PORT, tcp_user_accept, &script->user);
	net_on_tcp(script->fixture->hosts[1].net, hear, script);
	return 0;
}

int script_connect(void **state)
{
	script_listen(state);

	struct script *script = *state;

	script_send_syn(script);
	SEND(script, .sequence = 1, .ack = 1, .flags = RTE_TCP_ACK_FLAG);
	return script->user.connected ? 0 : -1;
}

int script_free(void **state)
{
	struct script *script = *state;

	assert_false(script->user.garbled);
	tcp_user_abort(&script->user);
	tcp_free(script->tcp);
	fixture_free(script->fixture);
	free(script);
	return 0;
}

void script_wait(struct script *script, uint64_t duration_ns)
{
	script->heard_count = 0;
	fixture_run(script->fixture, duration_ns);
}

void script_send(struct script *script, struct segment segment)
{
	struct fixture_host *host = &script->fixture->hosts[1];
	struct endpoint to = fixture_endpoint(&script->fixture->hosts[0], 0);
	struct rte_mbuf *mbuf = pool_take(host->pools, POOL_SMALL_ROOM);
	const uint8_t *payload = tcp_user_pattern(segment.sequence - 1);

	segment.source_port = script->peer_port;
	segment.destination_port = segment.destination_port ?: SCRIPT_PORT;
	segment.window = segment.window ?: UINT16_MAX;
	segment.sequence += script->peer_initial;
	segment.ack += script->our_initial;
	for (unsigned int i = 0; i < segment.sack_count; i++) {
		segment.sacks[i].start += script->our_initial;
		segment.sacks[i].end += script->our_initial;
	}
	rte_pktmbuf_append(mbuf,
			   segment_encode(&segment, false, rte_pktmbuf_mtod(mbuf, uint8_t *)));
	memcpy(rte_pktmbuf_append(mbuf, segment.length), payload, segment.length);
	net_send_tcp(host->net, &to, mbuf, POOL_SMALL_ROOM);
	script_wait(script, ROUND_TRIP_NS);
}

void script_send_syn(struct script *script)
{
	SEND(script, .flags = RTE_TCP_SYN_FLAG,
	     .options = {SCRIPT_MSS + TCP_TIMESTAMP_SIZE, 0, true, true});
}

void script_write(struct script *script, size_t segments)
{
	script->user.to_write += segments * SCRIPT_MSS;
	tcp_user_write(&script->user);
	script_wait(script, ROUND_TRIP_NS);
}

uint64_t script_counter(const struct script *script, const char *name)
{
	return fixture_counter(&script->fixture->hosts[0], name);
}
