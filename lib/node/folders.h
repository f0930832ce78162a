/* The folders of a node: its inbox, and the state that it keeps across restarts. */
#pragma once

#include "pipeline/pipeline.h"

/* Gives `state` its default, and refuses folders that can't be used. Changes nothing on disk. */
bool folders_check(struct pipeline *pipeline, struct error *error);
/* Makes both folders. Returns a descriptor that keeps other daemons off the state, or -1. */
int folders_claim(struct pipeline *pipeline, struct error *error);
/* Makes only the inbox, if there is to be one. */
bool folders_make_inbox(struct pipeline *pipeline, struct error *error);
