/* Writes the pcapng format (draft-ietf-opsawg-pcapng), which libpcap can only read. */
#pragma once

#include <stdio.h>

#include "control/capture_record.h"

void pcapng_begin(FILE *out);
/* Interfaces are numbered from 0, in the order of these calls. */
void pcapng_add_interface(FILE *out, const char *name, const char *description,
			  uint32_t snap_length);
/* Its port is an interface's number, and its time counts from 1970. */
void pcapng_add_packet(FILE *out, const struct capture_record *record, const uint8_t *bytes);
