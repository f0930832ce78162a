/* A group's chart, and the patterns that have been made for it. */
#pragma once

#include "collective/state.h"

/* NULL if the message is malformed. */
struct atlas *atlas_new(struct group *group, struct reader *reader);
void atlas_free(struct atlas *atlas);

const struct chart *atlas_chart(const struct atlas *atlas);
/* For a call that is not small. NULL if it has yet to be made. */
const struct pattern *atlas_find(const struct atlas *atlas, const struct collective_call *call);
/* Has another thread make it, and then makes the group idle, or fails it. */
void atlas_plan(struct atlas *atlas, const struct collective_call *call);
