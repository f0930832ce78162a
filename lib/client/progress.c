#include "client/progress.h"

#include <string.h>
#include <sys/ioctl.h>

#include "base/macros.h"
#include "base/time.h"
#include "base/units.h"

#define REDRAW_NS (100 * MILLISECOND_NS)
#define SMOOTHING 0.25 /* the weight of the newest sample: about a second's worth count */
#define BAR_WIDTH 20
#define DEFAULT_COLUMNS 80
#define ERASE_REST "\033[K"

static void measure(struct progress_bar *bar, const json_t *progress)
{
	uint64_t elapsed_ns = json_get_ns(progress, "seconds");
	uint64_t done_bytes = json_get_count(progress, "done_bytes");

	/* A new round starts from 0 again. */
	if (done_bytes >= bar->done_bytes && elapsed_ns > bar->elapsed_ns) {
		double sample = (double)(done_bytes - bar->done_bytes) /
				(double)(elapsed_ns - bar->elapsed_ns);

		bar->bytes_per_ns +=
			(sample - bar->bytes_per_ns) * (bar->bytes_per_ns > 0 ? SMOOTHING : 1);
	}
	bar->elapsed_ns = elapsed_ns;
	bar->done_bytes = done_bytes;
}

static void describe(const struct progress_bar *bar, const json_t *progress, char *line,
		     size_t size)
{
	static const char filled[BAR_WIDTH + 1] = "####################";
	const char *state = json_get_text(progress, "state");
	uint64_t bytes = json_get_count(progress, "bytes"); /* 0 for a pipe */
	struct quantity done = format_size(bar->done_bytes);
	struct quantity rate = format_rate((uint64_t)(bar->bytes_per_ns * 8 * SECOND_NS));

	if (strcmp(state, "moving") != 0) {
		snprintf(line, size, "%s, after %s", state, format_duration(bar->elapsed_ns).text);
		return;
	}
	if (bytes <= bar->done_bytes) {
		snprintf(line, size, "%s  %s", done.text, rate.text);
		return;
	}

	double fraction = (double)bar->done_bytes / (double)bytes;
	double left_ns = (double)(bytes - bar->done_bytes) / bar->bytes_per_ns;

	snprintf(line, size, "[%-*.*s] %2d%%  %s of %s  %s  %s left", BAR_WIDTH,
		 (int)(fraction * BAR_WIDTH), filled, (int)(fraction * 100), done.text,
		 format_size(bytes).text, rate.text,
		 left_ns < (double)INT64_MAX ? format_duration((uint64_t)left_ns).text : "?");
}

void progress_bar_draw(void *context, const json_t *progress)
{
	struct progress_bar *bar = context;
	char line[256];

	if (clock_now_ns() - bar->drawn_ns < REDRAW_NS)
		return;
	bar->drawn_ns = clock_now_ns();
	measure(bar, progress);
	describe(bar, progress, line, sizeof(line));
	progress_show(bar->terminal, line);
}

void progress_show(FILE *terminal, const char *line)
{
	struct winsize window = {0};

	/* A line that wraps could not be drawn over. */
	ioctl(fileno(terminal), TIOCGWINSZ, &window);
	fprintf(terminal, "\r%.*s" ERASE_REST,
		(window.ws_col > 0 ? window.ws_col : DEFAULT_COLUMNS) - 1, line);
	fflush(terminal);
}
