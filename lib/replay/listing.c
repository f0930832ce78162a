#include "replay/listing.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "base/macros.h"

#define CELL_SIZE 24

#define COLUMNS(X)                               \
	X(COLUMN_FRAME, "frame", 6, false)       \
	X(COLUMN_CONNECTION, "conn", 4, false)   \
	X(COLUMN_DIRECTION, "dir", 3, true)      \
	X(COLUMN_LENGTH, "ulpdu_len", 9, false)  \
	X(COLUMN_OPCODE, "opcode", -13, false)   \
	X(COLUMN_TAGGED, "tagged", 6, false)     \
	X(COLUMN_LAST, "last", 4, false)         \
	X(COLUMN_STAG, "stag", 10, true)         \
	X(COLUMN_TAGGED_OFFSET, "to", 18, true)  \
	X(COLUMN_QUEUE, "qn", 2, false)          \
	X(COLUMN_MSN, "msn", 6, false)           \
	X(COLUMN_MESSAGE_OFFSET, "mo", 6, false) \
	X(COLUMN_CRC, "crc", 4, true)
#define COLUMN_ID(id, name, width, is_text) id,
#define COLUMN_ROW(id, name, width, is_text) {name, width, is_text},

enum column_id {
	COLUMNS(COLUMN_ID) COLUMN_COUNT
};

static const struct {
	const char *name;
	int width;    /* in a table, as printf takes it */
	bool is_text; /* in JSON */
} columns[] = {COLUMNS(COLUMN_ROW)};

static const char *const opcode_names[] = {
	[RDMAP_WRITE] = "write",
	[RDMAP_READ_REQUEST] = "read-request",
	[RDMAP_READ_RESPONSE] = "read-response",
	[RDMAP_SEND] = "send",
	[RDMAP_SEND_INVALIDATE] = "send-inv",
	[RDMAP_SEND_SOLICITED] = "send-se",
	[RDMAP_SEND_SOLICITED_INVALIDATE] = "send-se-inv",
	[RDMAP_TERMINATE] = "terminate",
};

/* A cell that doesn't apply is empty. None holds text from the capture. */
struct row {
	char cells[COLUMN_COUNT][CELL_SIZE];
};

PRINTF_LIKE(3) static void set(struct row *row, enum column_id column, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(row->cells[column], CELL_SIZE, format, arguments);
	va_end(arguments);
}

static void print_json(const struct listing *listing, const struct row *row)
{
	fputs(listing->rows > 0 ? ",\n{" : "\n{", listing->out);
	for (size_t i = 0; i < COLUMN_COUNT; i++) {
		const char *cell = row->cells[i];
		const char *quote = columns[i].is_text && *cell != '\0' ? "\"" : "";

		fprintf(listing->out, "%s\"%s\": %s%s%s", i > 0 ? ", " : "", columns[i].name, quote,
			*cell != '\0' ? cell : "null", quote);
	}
	fputc('}', listing->out);
}

static void print_cells(const struct listing *listing, const struct row *row)
{
	bool table = listing->format == LISTING_TABLE;

	for (size_t i = 0; i < COLUMN_COUNT; i++) {
		if (i > 0)
			fputs(table ? "  " : "\t", listing->out);
		fprintf(listing->out, "%*s", table ? columns[i].width : 0,
			row->cells[i][0] != '\0' ? row->cells[i] : "-");
	}
}

static void print_headings(const struct listing *listing)
{
	struct row headings;

	if (listing->format == LISTING_JSON)
		return;
	for (size_t i = 0; i < COLUMN_COUNT; i++)
		set(&headings, i, "%s", columns[i].name);
	print_cells(listing, &headings);
	fputc('\n', listing->out);
}

static void describe_segment(struct row *row, const struct ddp_segment *segment, bool by_name)
{
	if (by_name)
		set(row, COLUMN_OPCODE, "%s", opcode_names[segment->opcode]);
	else
		set(row, COLUMN_OPCODE, "%d", segment->opcode);
	set(row, COLUMN_TAGGED, "%d", rdmap_is_tagged(segment->opcode));
	set(row, COLUMN_LAST, "%d", segment->last);
	if (rdmap_is_tagged(segment->opcode)) {
		set(row, COLUMN_STAG, "0x%08" PRIx32, segment->stag);
		set(row, COLUMN_TAGGED_OFFSET, "0x%016" PRIx64, segment->offset);
	} else {
		set(row, COLUMN_QUEUE, "%d", rdmap_queue(segment->opcode));
		set(row, COLUMN_MSN, "%" PRIu32, segment->msn);
		set(row, COLUMN_MESSAGE_OFFSET, "%" PRIu64, segment->offset);
	}
}

static void see(struct fpdu_watcher *watcher, const struct seen_fpdu *fpdu)
{
	struct listing *listing = CONTAINER_OF(watcher, struct listing, watcher);
	const struct ddp_segment *segment = fpdu->segment;
	bool table = listing->format == LISTING_TABLE;
	struct row row = {0};

	if (listing->rows == 0)
		print_headings(listing);
	set(&row, COLUMN_FRAME, "%" PRIu64, fpdu->frame);
	set(&row, COLUMN_CONNECTION, "%" PRIu64, fpdu->connection);
	set(&row, COLUMN_DIRECTION, "%s", fpdu->sender == MPA_INITIATOR ? "i2r" : "r2i");
	set(&row, COLUMN_LENGTH, "%zu", fpdu->ulpdu_length);
	set(&row, COLUMN_CRC, "%s", fpdu->has_crc ? "good" : "off");
	if (segment != NULL)
		describe_segment(&row, segment, table);
	else if (table)
		set(&row, COLUMN_OPCODE, "(sealed)");
	if (listing->format == LISTING_JSON) {
		print_json(listing, &row);
	} else {
		print_cells(listing, &row);
		if (table && segment != NULL && segment->opcode == RDMAP_TERMINATE)
			fprintf(listing->out, "  0x%04x, %s", segment->terminate_code,
				iwarp_code_text(segment->terminate_code));
		fputc('\n', listing->out);
	}
	listing->rows++;
}

void listing_start(struct listing *listing, FILE *out, enum listing_format format)
{
	*listing = (struct listing){.watcher.see = see, .out = out, .format = format};
}

void listing_finish(const struct listing *listing)
{
	if (listing->rows == 0)
		print_headings(listing);
}
