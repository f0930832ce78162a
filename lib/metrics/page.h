/* A node's figures in Prometheus's text format, version 0.0.4. */
#pragma once

#include "node/node.h"

/* On the control loop. Visits the lcores for their numbers, and hands over a text to free(). */
void page_make(struct node *node, void (*made)(void *context, char *text), void *context);
