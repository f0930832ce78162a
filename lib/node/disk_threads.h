/* The threads of a daemon that read and write files: as many as are needed at once, and kept. */
#pragma once

#include "transfer/transfer.h"

/* They run on the CPUs that the calling thread may use now. */
struct disks *disk_threads_new(struct log *log, struct error *error);
/* When every executor has been closed. */
void disk_threads_free(struct disks *disks);
