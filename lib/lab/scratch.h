/* A private temporary folder that goes when its process does, however that ends. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct scratch {
	char *path; /* real; NULL when it isn't open */
	pid_t janitor;
	int lifeline;
};

bool scratch_open(struct scratch *scratch, struct error *error);
/* The folder is gone when this returns. */
void scratch_close(struct scratch *scratch);
