#include "fuzz/harness/mishap.h"

#include <netinet/ip_icmp.h>
#include <stdlib.h>

#include <rte_ip.h>

#include "fuzz/harness/meddler.h"
#include "fuzz/harness/taps.h"

#define MTU_STEP 6
#define QUOTED_BYTES (sizeof(struct rte_ipv4_hdr) + 8) /* RFC 792 */
#define DURATION_STEPS 22			       /* powers of two, of a microsecond */

enum mishap_kind {
	MISHAP_SILENCE,
	MISHAP_NO_CARRIER,
	MISHAP_DELAY,
	MISHAP_SMALL_MTU,
	MISHAP_ROUTER, /* which says that packets are too long */
	MISHAP_KINDS,
};

struct mishap {
	struct timer timer;
	const struct fixture *fixture;
	struct port *port;
	enum mishap_kind kind;
	uint64_t duration_ns;
	uint16_t mtu;
	bool begun;
};

static struct mishap mishaps[EDITS_MAX];
static size_t count;

static bool route(void *context, const uint8_t *frame, size_t length)
{
	const struct mishap *mishap = context;
	const struct rte_ipv4_hdr *ip = (const void *)(frame + RTE_ETHER_HDR_LEN);
	struct writer message = {0};

	if (length <= (size_t)RTE_ETHER_HDR_LEN + MAX(mishap->mtu, RTE_ETHER_MIN_MTU))
		return true;
	write_u8(&message, ICMP_DEST_UNREACH);
	write_u8(&message, ICMP_FRAG_NEEDED);
	write_u32(&message, 0);
	write_u16(&message, mishap->mtu);
	write_bytes(&message, ip, QUOTED_BYTES);
	tap_inject_ip(mishap->port, ip->dst_addr, IPPROTO_ICMP, ip->src_addr,
		      reader_of(message.data, message.length));
	free(message.data);
	return false;
}

static void mend(const struct mishap *mishap)
{
	wire_tap(mishap->port, WIRE_SENT, NULL, NULL);
	*wire_link(mishap->port) = mishap->fixture->config.link;
	wire_set_state(mishap->port, WIRE_WHOLE);
}

static void on_timer(void *context)
{
	struct mishap *mishap = context;

	if (mishap->begun) {
		mend(mishap);
		return;
	}
	mishap->begun = true;
	timer_set_after(&mishap->timer, mishap->duration_ns);
	if (mishap->kind == MISHAP_DELAY)
		wire_link(mishap->port)->delay_ns = mishap->duration_ns / 4;
	else if (mishap->kind == MISHAP_SMALL_MTU)
		wire_link(mishap->port)->mtu = mishap->mtu;
	else if (mishap->kind == MISHAP_ROUTER)
		wire_tap(mishap->port, WIRE_SENT, route, mishap);
	else
		wire_set_state(mishap->port,
			       mishap->kind == MISHAP_SILENCE ? WIRE_SILENT : WIRE_NO_CARRIER);
}

void mishap_befall(void *context, uint32_t value)
{
	struct fixture *fixture = context;
	struct mishap *mishap = &mishaps[count++];
	struct reader choices = reader_of(&value, sizeof(value));
	const struct fixture_host *host =
		&fixture->hosts[read_u8(&choices) % fixture->config.hosts];

	*mishap = (struct mishap){.fixture = fixture};
	mishap->port = host->ports[read_u8(&choices) % fixture->config.rails];
	mishap->kind = read_u8(&choices) % MISHAP_KINDS;
	mishap->mtu = MTU_STEP * (uint8_t)value;
	mishap->duration_ns =
		MIN(MICROSECOND_NS << read_u8(&choices) % DURATION_STEPS, MISHAP_NS_MAX);
	timer_init(&mishap->timer, &fixture->timers, on_timer, mishap);
	timer_set_after(&mishap->timer, 0);
}

void mishaps_end(void)
{
	for (; count > 0; count--) {
		timer_cancel(&mishaps[count - 1].timer);
		mend(&mishaps[count - 1]);
	}
}
