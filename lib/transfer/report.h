/* Reports while they are made, when each of their parts is an allocation of its own. */
#pragma once

#include "transfer/transfer.h"

/* `cause` is copied, and is NULL with TRANSFER_OK. */
void result_set_status(struct transfer_result *result, enum transfer_status status,
		       const char *cause);
/* A copy in one block. */
struct transfer_report *report_pack(const struct transfer_report *report);
void report_release(struct transfer_report *report);
