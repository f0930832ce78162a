/*
 * Whole nodes in a lab, which are typed commands while the meddler, who holds the key, has the
 * messages of some services. A mishap cuts or mends a cable, or kills or revives a node.
 */
#pragma once

#include "fuzz/harness/meddler.h"
#include "support/typed_lab.h"

/* The working directory holds these, for commands to send. */
#define PLAY_SMALL_FILE "d/small"
#define PLAY_LARGE_FILE "large" /* just enough for multicast */

struct play {
	const char *topology; /* a shape, or the text of a file */
	const char *commands; /* which succeed unless they are disturbed */
	unsigned int span;
	unsigned int services;	/* a mask */
	unsigned int datagrams; /* likewise, of their kinds */
	bool from_start;	/* the meddler is there while the nodes first meet */
	bool has_files;
	void (*act)(struct lab *lab); /* optional; before the commands */
};

/* The variant picks one. */
void play_run(const struct play *plays, size_t count, struct reader input);
