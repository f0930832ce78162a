/*
 * A real process's program: its sealed memory, and the socket that carries bells both ways and
 * closes when it ends. The control loop maps and unmaps; the lcore does the rest.
 */
#pragma once

#include "base/reactor.h"
#include "program/program.h"

struct attachment;

/* On the control loop. Takes over `fd`, a socket in which the memory's descriptor waits. */
struct attachment *attachment_open(int fd, struct executor *control, struct error *error);
/* On the lcore. Whether or not it succeeds, the attachment frees itself in the end. */
bool attachment_start(struct attachment *attachment, struct programs *programs,
		      struct reactor *reactor, struct error *error);
