/* `top`. The node measures one interval for each call; this side repeats and draws. */
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"
#include "client/jobs.h"
#include "client/table.h"

/* The terminal's second screen, on which long lines are cut instead of wrapped. */
#define SCREEN_ENTER "\033[?1049h\033[?7l\033[H"
#define SCREEN_LEAVE "\033[?7h\033[?1049l"
#define SCREEN_CLEAR "\033[H\033[J"

static const struct column port_columns[] = {
	{"PORT", "name", CELL_TEXT},
	{"LINK", "link", CELL_TEXT},
	{"IN", "rx_bps", CELL_RATE},
	{"OUT", "tx_bps", CELL_RATE},
	{"IN PPS", "rx_pps", CELL_COUNT},
	{"OUT PPS", "tx_pps", CELL_COUNT},
	{"DROPS/S", "dropped_pps", CELL_COUNT},
	{0},
};

static const struct column path_columns[] = {
	{"PATH TO", "peer", CELL_TEXT}, {"PORT", "port", CELL_TEXT},
	{"STATE", "state", CELL_TEXT},	{"IN", "rx_bps", CELL_RATE},
	{"OUT", "tx_bps", CELL_RATE},	{"RTT", "rtt_seconds", CELL_DURATION},
	{"LOSS", "loss", CELL_PERCENT}, {0},
};

static const struct column cast_columns[] = {
	{"CAST FROM", "sender", CELL_TEXT}, {"STATE", "state", CELL_TEXT},
	{"RATE", "rate_bps", CELL_RATE},    {"DONE", "done_bytes", CELL_SIZE},
	{"OF", "bytes", CELL_SIZE},	    {"NODES", "members", CELL_COUNT},
	{"NAME", "name", CELL_TEXT},	    {0},
};

static void print_section(FILE *out, const struct column *columns, const json_t *rows)
{
	if (json_array_size(rows) == 0)
		return;
	fputc('\n', out);
	table_print(out, columns, rows);
}

/* Paths come last, as there may be more than a screen holds. */
void print_top(FILE *out, const json_t *result)
{
	if (json_object_get(result, "node") == NULL)
		return;
	fprintf(out, "%s, over %s%s\n", json_get_text(result, "node"),
		format_duration(json_get_ns(result, "seconds")).text,
		json_get_flag(result, "simulated") ? " (simulated)" : "");
	print_section(out, port_columns, json_object_get(result, "ports"));
	print_section(out, cast_columns, json_object_get(result, "casts"));
	print_section(out, path_columns, json_object_get(result, "paths"));
}

static void draw(FILE *terminal, const json_t *result)
{
	struct winsize window = {0};
	char *text;
	size_t length;
	FILE *page = string_stream_open(&text, &length);
	const char *end;

	print_top(page, result);
	string_stream_close(page, &text);
	ioctl(fileno(terminal), TIOCGWINSZ, &window);
	end = window.ws_row == 0 ? text + length : text;
	for (int row = 2; row < window.ws_row && *end != '\0'; row++)
		end = strchr(end, '\n') + 1;
	fprintf(terminal, SCREEN_CLEAR "%.*s\nCtrl-C ends this.", (int)(end - text), text);
	free(text);
}

static void show_sample(struct job *job, const json_t *result, bool live)
{
	FILE *out = job->client->out;

	if (live) {
		draw(out, result);
	} else if (job->as_json) {
		client_print_json(out, true, result);
	} else {
		print_top(out, result);
		fputc('\n', out);
	}
	fflush(out);
}

/* The last sample is the result. Simulated time would race by, so the lab is never live. */
json_t *run_top(struct job *job)
{
	FILE *out = job->client->out;
	uint64_t count = job->invocation->options[OPTION_SAMPLES].number;
	bool live = count == 0 && !job->as_json && job->client->act == NULL && isatty(fileno(out));
	json_t *result;

	if (live) {
		fputs(SCREEN_ENTER "Measuring...", out);
		fflush(out);
	}
	for (uint64_t taken = 1; (result = job_ask_plainly(job)) != NULL; taken++) {
		if ((!live && taken >= count) || job->interrupted || ferror(out))
			break;
		show_sample(job, result, live);
		json_decref(result);
	}
	if (!live)
		return result;
	fputs(SCREEN_LEAVE, out);
	return result == NULL && job->interrupted ? json_object() : result;
}
