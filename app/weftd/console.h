/* `weftd -i`: the shell on weftd's own terminal. It is a `weft`, so it cannot stall the node. */
#pragma once

#include <sys/types.h>

#include "base/reactor.h"

/* Ready for console_close() when zeroed. */
struct console {
	pid_t pid; /* 0 unless the shell runs */
	struct watch watch;
	bool *ended;
};

/* Sets `*ended` when the user quits. */
bool console_open(struct console *console, struct reactor *reactor, const char *socket, bool *ended,
		  struct error *error);
void console_close(struct console *console);
