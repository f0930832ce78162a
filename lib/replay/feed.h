/* Feeds a capture to a node, in the capture's own time. */
#pragma once

#include "replay/node.h"

/*
 * Starts the opened node at the first frame, and runs it until a second after the last. What it
 * sends goes to `output`, unless that is NULL. The node is left running.
 */
bool feed_capture(struct replay_node *node, const char *input, const char *output,
		  struct error *error);
