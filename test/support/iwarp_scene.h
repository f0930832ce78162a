/* Plain iWARP connections between two simulated hosts, with ends that note what happens. */
#pragma once

#include "iwarp/iwarp.h"
#include "test/support/fixture.h"

#define SCENE_PORT 7174
#define SCENE_BYTES 200000
#define SCENE_UNTOUCHED 0xee
#define SCENE_ENDS_MAX 32

struct scene_end {
	struct iwarp *iwarp;
	bool started;
	struct mpa_startup peer;
	unsigned int messages;
	size_t message_length;
	unsigned int completions;
	struct error cause;
};

/* Host 0 connects, and host 1 listens. */
struct scene {
	struct fixture *fixture;
	struct tcp *tcps[2];
	struct tcp_listener *listener;
	uint16_t port; /* that host 0 connects to */
	struct mpa_startup wishes;
	struct scene_end accepted[SCENE_ENDS_MAX];
	unsigned int accepted_count;
	uint8_t source[SCENE_BYTES];
	uint8_t sink[SCENE_BYTES];
};

/* What both ends ask for, unless a test says otherwise. */
extern const struct mpa_startup scene_startup;

struct scene *scene_with_mtu(uint64_t seed, uint16_t mtu);
struct scene *scene_new(uint64_t seed);
void scene_free(struct scene *scene);
struct tcp_address scene_address(const struct scene *scene);
/* Returns the responder's end, once the start-up has had its outcome. */
struct scene_end *scene_connect(struct scene *scene, struct scene_end *end,
				struct mpa_startup request);
void assert_holds(const char *text, const char *part);
/* Moves `size` bytes from the scene's source to its sink. A Send follows, to show the end. */
void scene_transfer(struct scene *scene, struct scene_end *from, struct scene_end *to,
		    enum rdmap_opcode opcode, size_t size);
