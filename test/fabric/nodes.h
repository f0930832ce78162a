/* Two real daemons on loopback, called n1 and n2. */
#pragma once

/* `build` is the build folder. */
void nodes_start(const char *build);
void nodes_stop(void);

/* Attachments that are made from now on go to this node, 1 or 2. */
void node_choose(int number);
/* It takes nothing more from its programs. Only a crash may follow. */
void node_freeze(int number);
void node_crash(int number);
/* Returns when the two have met again. */
void node_restart(int number);
