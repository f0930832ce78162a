/* What the `plan` commands share. */
#pragma once

#include "client/job.h"
#include "topology/topology.h"

/* What the first argument names: a shape, a file or `live`. NULL with the job's error. */
struct topology *job_load_topology(struct job *job);
