/*
 * When each channel may send. Those that leave by one trunk, as all do on a switch, take turns and
 * together keep to its rate.
 */
#pragma once

#include "collective/channel.h"

/* Finds the exit of each channel that the round's script uses. */
void exits_arrange(struct group *group);
/* How fast the other site may send, so that all together do not flood the trunk. 0 if unknown. */
uint64_t exit_share_bps(const struct channel *channel);
void exit_send(struct exit *exit);
void exits_send(struct group *group);
