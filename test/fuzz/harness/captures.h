/* Writes the format of pcap-savefile(5), in this machine's byte order, with every time 0. */
#pragma once

#include "base/bytes.h"

void capture_write_header(struct writer *file);
/* `file` is the writer. It fits the meddler's deliver_fn. */
void capture_write_frame(void *file, const uint8_t *frame, size_t length);
