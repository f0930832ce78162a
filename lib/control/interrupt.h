/* Ctrl-C, which cancels the running command and not the process. For a process of one thread. */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>

/* From the one to the other, SIGINT is noted instead of ending the process. */
void interrupt_catch(void);
/* Returns whether any came. */
bool interrupt_release(void);

/* Whether one has come that no earlier call has reported. */
bool interrupt_take(void);
/* poll(), which fails with EINTR if interrupt_take() is or becomes true. */
int interrupt_poll(struct pollfd *watched, uint64_t timeout_ns);
