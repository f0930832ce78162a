/*
 * Two network namespaces that belong to this process and vanish with it, joined by a veth pair.
 * Each calls its end eth0. Side s has 10.0.0.<s + 1>/24. It needs root, or user namespaces.
 */
#pragma once

#include <stdbool.h>

#include "base/macros.h"

/* Replaces any earlier pair, and enters side 0. Skips the test where that isn't allowed. */
void veth_create(void);
void veth_enter(unsigned int side);
/* Runs a shell command on the side that was last entered, or fails the test. */
void veth_run(const char *format, ...) PRINTF_LIKE(1);
