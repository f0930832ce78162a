/* A member's end of one round: it feeds a receiver, and gives the cast its answer. */
#pragma once

#include "transfer/state.h"

extern const struct transfer_kind sink_kind;

/* The context is the `struct transfers`. */
cast_accept_fn sink_accept;
