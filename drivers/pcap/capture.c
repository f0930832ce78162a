#include "drivers/pcap/capture.h"

#include <inttypes.h>
#include <pcap/pcap.h>

#include "base/memory.h"
#include "base/time.h"

struct capture {
	pcap_t *file;
	char *path;
	uint64_t frames_read;
};

struct capture *capture_open(const char *path, struct error *error)
{
	char cause[PCAP_ERRBUF_SIZE];
	FILE *stream = fopen(path, "re");

	if (stream == NULL) {
		error_errno(error, "cannot read %s", path);
		return NULL;
	}

	pcap_t *file =
		pcap_fopen_offline_with_tstamp_precision(stream, PCAP_TSTAMP_PRECISION_NANO, cause);

	if (file == NULL) {
		error_set(error, "%s is not a pcap or pcapng capture: %s", path, cause);
		fclose(stream);
		return NULL;
	}
	if (pcap_datalink(file) != DLT_EN10MB) {
		error_set(error,
			  "%s holds %s, not Ethernet; capture on one interface, not on \"any\"",
			  path, pcap_datalink_val_to_description_or_dlt(pcap_datalink(file)));
		pcap_close(file);
		return NULL;
	}

	struct capture *capture = NEW(struct capture);

	capture->file = file;
	capture->path = string_copy(path);
	return capture;
}

static bool check_frame(const struct pcap_pkthdr *header, struct error *error)
{
	if (header->caplen < header->len)
		return error_set(
			error, "only %u of its %u bytes were captured; capture again with \"-s 0\"",
			header->caplen, header->len);
	if (header->caplen > CAPTURE_FRAME_MAX)
		return error_set(error, "its %u bytes are more than an IPv4 packet can have",
				 header->caplen);
	return true;
}

enum capture_result capture_next(struct capture *capture, struct capture_frame *frame,
				 struct error *error)
{
	struct pcap_pkthdr *header;
	int result = pcap_next_ex(capture->file, &header, &frame->data);

	if (result == PCAP_ERROR_BREAK)
		return CAPTURE_END;
	frame->number = ++capture->frames_read;
	if (result != 1)
		error_set(error, "%s", pcap_geterr(capture->file));
	if (result != 1 || !check_frame(header, error)) {
		error_prefix(error, "%s: frame %" PRIu64, capture->path, frame->number);
		return CAPTURE_FAILED;
	}
	frame->time_ns = header->ts.tv_sec * SECOND_NS + header->ts.tv_usec;
	frame->length = header->caplen;
	return CAPTURE_FRAME;
}

void capture_close(struct capture *capture)
{
	pcap_close(capture->file);
	free(capture->path);
	free(capture);
}
