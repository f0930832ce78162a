/*
 * Has the lcores look at their ports' carriers as soon as Linux says that an interface has changed,
 * and not at their next poll. Runs on the control thread.
 */
#pragma once

#include "node/node.h"

struct link_events;

struct link_events *link_events_open(struct node *node, struct reactor *control,
				     struct error *error);
void link_events_close(struct link_events *events);
