/* Follows the TCP connections of a capture, and shows each FPDU of those that carry MPA. */
#pragma once

#include "replay/conversation.h"

/* Stops at the first fault, whose error names the file and the frame. */
bool follow_capture(const char *path, struct fpdu_watcher *watcher, uint64_t *mpa_connections,
		    struct error *error);
