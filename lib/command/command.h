/* What each command does in a node. All of it runs on the node's control loop. */
#pragma once

#include "control/call.h"

/* A call_start_fn, whose context is the `struct node`. */
void commands_start(void *context, struct call *call, struct reader attachment);

/* Whether weftd's first argument begins a command that `weft` hands over, such as "lab". */
bool command_runs_in_engine(const char *word);
/* Runs it, starting DPDK if need be, and returns the exit status. `words[0]` is that word. */
int command_run_in_engine(const char *const *words, size_t count);
