#include "fuzz/harness/captures.h"

#include <pcap/pcap.h>

#define SNAPSHOT_LENGTH 262144 /* tcpdump's */

void capture_write_header(struct writer *file)
{
	const struct pcap_file_header header = {.magic = 0xa1b2c3d4,
						.version_major = PCAP_VERSION_MAJOR,
						.version_minor = PCAP_VERSION_MINOR,
						.snaplen = SNAPSHOT_LENGTH,
						.linktype = DLT_EN10MB};

	write_bytes(file, &header, sizeof(header));
}

void capture_write_frame(void *file, const uint8_t *frame, size_t length)
{
	const uint32_t header[] = {0, 0, length, length};

	write_bytes(file, header, sizeof(header));
	write_bytes(file, frame, length);
}
