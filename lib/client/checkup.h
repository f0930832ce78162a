/*
 * The checks of `weft doctor`. Each adds findings to a JSON array. They change nothing, and send
 * nothing.
 */
#pragma once

#include "control/json.h"
#include "pipeline/pipeline.h"

enum verdict {
	VERDICT_OK,
	VERDICT_NOTE,	 /* it could not be checked, or may not matter */
	VERDICT_WARNING, /* the node works, but slower or with fewer peers than it could */
	VERDICT_FAILED,
};

void checkup_add(json_t *findings, const char *check, enum verdict verdict, const char *format, ...)
	PRINTF_LIKE(4);
/* Says how to mend the last finding. */
void checkup_remedy(json_t *findings, const char *format, ...) PRINTF_LIKE(2);
size_t checkup_count(const json_t *findings, enum verdict verdict);

/*
 * Interfaces, rights, buffers and hugepages, as this process sees them. A daemon runs it itself,
 * since its user and network namespace may not be the doctor's. It doesn't wait for anything.
 */
void checkup_host(json_t *findings, const struct pipeline *pipeline);
/* The part of that which looks for a second interface in the subnet of this one. */
void checkup_arp(json_t *findings, const char *interface);
/* Identifies this process's network namespace. */
uint64_t checkup_namespace(void);

/* Runs nft, and judges what it lists. */
void checkup_firewall(json_t *findings, uint16_t udp_port);
void checkup_ruleset(json_t *findings, const json_t *ruleset, uint16_t udp_port);
