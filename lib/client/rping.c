/* `rping`: checks what the table of commands can't, and prints the result. */
#include <inttypes.h>
#include <strings.h>

#include "base/text.h"
#include "base/units.h"
#include "client/jobs.h"
#include "pipeline/pipeline.h"

/* A bit for each, in the order of enum mpa_ready_type. */
static bool read_ready_types(struct job *job, uint8_t *types)
{
	static const char *const names[] = {"send", "write", "read"};
	const struct value *ready = &job->invocation->options[OPTION_READY];

	if (ready->count > 0 && invocation_has(job->invocation, OPTION_REVISION_1))
		return job_misuse(job, "--ready needs revision 2 of MPA; leave out --revision-1");
	for (size_t i = 0; i < ready->count; i++) {
		size_t bit = 0;

		while (bit < ARRAY_SIZE(names) && strcasecmp(ready->texts[i], names[bit]) != 0)
			bit++;
		if (bit == ARRAY_SIZE(names))
			return job_misuse(job, "--ready takes send, write or read, not \"%s\"",
					  ready->texts[i]);
		*types |= 1U << bit;
	}
	return true;
}

json_t *run_rping(struct job *job)
{
	struct socket_address server;
	struct writer attachment = {0};
	uint8_t ready_types = 0;

	job->misused =
		!socket_address_parse(job->invocation->arguments[0].text, &server, &job->error);
	if (job->misused || !read_ready_types(job, &ready_types))
		return NULL;
	write_u32(&attachment, ntohl(server.address));
	write_u16(&attachment, server.port);
	write_u8(&attachment, ready_types);
	return job_ask(job, &(struct question){.attachment = attachment});
}

void print_rping(FILE *out, const json_t *result)
{
	uint64_t rounds = json_get_count(result, "rounds");

	if (rounds == 0)
		return;
	fprintf(out,
		"%" PRIu64 " round%s of %" PRIu64 " bytes came back right from %s: "
		"fastest %s, mean %s, slowest %s%s\n",
		rounds, plural(rounds), json_get_count(result, "size"),
		json_get_text(result, "server"),
		format_duration(json_get_ns(result, "fastest_seconds")).text,
		format_duration(json_get_ns(result, "mean_seconds")).text,
		format_duration(json_get_ns(result, "slowest_seconds")).text,
		json_get_flag(result, "simulated") ? " (simulated)" : "");
}
