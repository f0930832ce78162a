#include "support/frames.h"

#include "port/train.h"

struct recording frames_sent;

struct fixture *frames_settled(struct fixture_config config)
{
	struct fixture *fixture = fixture_new(&config);

	fixture_run(fixture, 3 * SECOND_NS);
	frames_sent.count = 0;
	wire_tap(fixture->hosts[0].ports[0], WIRE_SENT, recording_add, &frames_sent);
	return fixture;
}

void frames_feed(struct fixture *fixture, const uint8_t *bytes, size_t length)
{
	uint8_t frame[128] = {0};

	memcpy(frame, bytes, length);
	if (frame[IP_AT - 1] == 0)
		train_fill_checksums(frame);
	wire_inject(fixture->hosts[0].ports[0], frame,
		    MAX(length, 60)); /* padded, as on Ethernet */
	fixture_run(fixture, 0);
}

uint64_t frames_counter(const struct fixture *fixture, const char *name)
{
	return fixture_counter(&fixture->hosts[0], name);
}
