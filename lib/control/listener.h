/* The listening socket's file, which one daemon at a time holds through a lock on PATH.lock. */
#pragma once

#include "base/error.h"

struct listener {
	int fd;
	int lock;
	char *path;
	char *lock_path;
};

bool listener_open(struct listener *listener, const char *path, struct error *error);
/* Removes both files. */
void listener_close(struct listener *listener);
