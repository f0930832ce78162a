/* Transfers as users see them. doc/commands.md describes the members. */
#pragma once

#include "command/audience.h"
#include "command/commands.h"
#include "transfer/transfer.h"

json_t *transfer_progress_json(const struct node *node, const struct transfer_progress *progress);
json_t *transfer_report_json(const struct node *node, const struct transfer_report *report,
			     const struct audience *audience, const struct invocation *invocation);
