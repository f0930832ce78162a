/* What each command does in a node. All of it runs on the node's control loop. */
#pragma once

#include "control/call.h"

struct node;
struct commands;

struct commands *commands_new(struct node *node);
/* A call_start_fn, whose context is the `struct commands`. */
void commands_start(void *context, struct call *call, struct reader attachment);
/* After every call has ended. */
void commands_free(struct commands *commands);

/* Whether weftd's first argument begins a command that `weft` hands over, such as "lab". */
bool command_runs_in_engine(const char *word);
/* Runs it, starting DPDK if need be, and returns the exit status. `words[0]` is that word. */
int command_run_in_engine(const char *const *words, size_t count);
