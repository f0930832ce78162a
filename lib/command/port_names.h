/* Ports as users type them: by name, by number from 0 as in testpmd, or "all". */
#pragma once

#include "command/commands.h"

bool port_find(const struct node *node, const char *word, unsigned int *index, struct error *error);
/* Marks the ports that the texts name, and all if there are no texts. Or else fails the call. */
bool ports_choose(const struct node *node, struct call *call, const struct value *value,
		  bool chosen[PORTS_MAX]);
