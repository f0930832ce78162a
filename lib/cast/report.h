/* What a member tells its parent: the blocks that it lacks, and how far its subtree has come. */
#pragma once

#include "cast/member.h"

/* Sends a report if there is news, or a heartbeat is due. */
void report_send(struct member *member);
/* The parent is new, and has been told nothing. */
void report_restart(struct member *member);
