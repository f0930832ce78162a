/* A program on a lab's node, which writes its rings by hand as libweft would. */
#pragma once

#include "lab/lab.h"
#include "program/program.h"

struct ring_user {
	struct program_host host;
	struct lab *lab;
	struct program *program; /* NULL once the node has ended it */
	uint8_t *buffers;
	uint32_t submitted;
	uint32_t reaped;
	unsigned int bells; /* that the node has rung */
};

struct ring_user *ring_user_new(struct lab_member *member, unsigned int lcore, size_t buffer_bytes);
/* As if it had crashed, unless it has ended. Runs the lab until the node has let go. */
void ring_user_free(struct ring_user *user);

/* Rings the bell only if the node has asked for one. Runs the lab while the ring is full. */
void ring_user_submit(struct ring_user *user, struct ring_submission entry);
/* Takes the next completion, if one is there. */
bool ring_user_reap(struct ring_user *user, struct ring_completion *completion);
/* Runs the lab until there is one. Fails the test if that takes a simulated two minutes. */
struct ring_completion ring_user_await(struct ring_user *user);
