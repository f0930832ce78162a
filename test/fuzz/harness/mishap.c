#include "fuzz/harness/mishap.h"

#include "fuzz/harness/meddler.h"

#define DURATION_STEPS 22 /* powers of two, of a microsecond */

enum mishap_kind {
	MISHAP_SILENCE,
	MISHAP_NO_CARRIER,
	MISHAP_DELAY,
	MISHAP_SMALL_MTU,
	MISHAP_KINDS,
};

struct mishap {
	struct timer timer;
	const struct fixture *fixture;
	struct port *port;
	enum mishap_kind kind;
	uint64_t duration_ns;
	bool begun;
};

static struct mishap mishaps[EDITS_MAX];
static size_t count;

static void mend(const struct mishap *mishap)
{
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
		wire_link(mishap->port)->mtu = RTE_ETHER_MTU / 2;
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
