#pragma once

#include "client/client.h"

/* `weft replay`. */
enum exit_status replay_command(const struct invocation *invocation);
