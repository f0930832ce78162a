#include "port/eal.h"

#include <sched.h>
#include <stdio.h>
#include <string.h>

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_log.h>

#include "base/memory.h"

#define MEGABYTE ((size_t)1 << 20)
#define OVERHEAD_BYTES (64 * MEGABYTE) /* the reserve pool, devices' rings and DPDK's tables */
#define OWN_ARGUMENTS_MAX 16

struct command_line {
	const struct eal_config *config;
	char **words;
	int count;
};

static size_t free_hugepage_bytes(void)
{
	/* arm64 has the middle two, which are the usual ones with pages of 16 and 64 KB. */
	static const size_t sizes_kb[] = {2 << 10, 32 << 10, 512 << 10, 1 << 20};
	size_t bytes = 0;

	for (size_t i = 0; i < ARRAY_SIZE(sizes_kb); i++) {
		char *path = string_format(
			"/sys/kernel/mm/hugepages/hugepages-%zukB/free_hugepages", sizes_kb[i]);
		FILE *file = fopen(path, "re");
		char line[32];

		if (file != NULL) {
			if (fgets(line, sizeof(line), file) != NULL)
				bytes += strtoul(line, NULL, 10) * sizes_kb[i] * 1024;
			fclose(file);
		}
		free(path);
	}
	return bytes;
}

/* Whether one of the user's arguments begins with one of these, which end with NULL. */
static bool user_gave(const struct command_line *line, const char *const *options)
{
	for (; *options != NULL; options++)
		for (size_t i = 0; i < line->config->argument_count; i++)
			if (strncmp(line->config->arguments[i], *options, strlen(*options)) == 0)
				return true;
	return false;
}

#define USER_GAVE(line, ...) user_gave(line, (const char *const[]){__VA_ARGS__, NULL})

static void add(struct command_line *line, const char *word)
{
	line->words[line->count++] = string_copy(word);
}

static void choose_memory(struct command_line *line)
{
	/* Each buffer also has an mbuf and headroom, and DPDK reserves as if none could cross a
	 * page. */
	size_t bytes = line->config->pool_bytes * 5 / 4 + OVERHEAD_BYTES;

	if (USER_GAVE(line, "--in-memory", "--huge-", "--socket-mem", "--legacy-mem",
		      "--file-prefix"))
		return;
	if (!USER_GAVE(line, "--no-huge") && free_hugepage_bytes() >= bytes) {
		add(line, "--in-memory");
		return;
	}
	add(line, "--no-huge");
	add(line, "--no-shconf");
	if (!USER_GAVE(line, "-m"))
		line->words[line->count++] = string_format("-m%zu", howmany(bytes, MEGABYTE));
}

static void choose_devices(struct command_line *line)
{
	if (USER_GAVE(line, "-a", "--allow", "-b", "--block", "--no-pci"))
		return;
	/* EAL must know them now: their kernel drivers decide which addresses it gives devices. */
	for (size_t i = 0; i < line->config->card_count; i++)
		line->words[line->count++] = string_format("--allow=%s", line->config->cards[i]);
	if (line->config->card_count == 0)
		add(line, "--no-pci");
}

static void choose_core(struct command_line *line)
{
	if (!USER_GAVE(line, "-l", "-c", "--lcores"))
		line->words[line->count++] = string_format("--lcores=0@%d", sched_getcpu());
}

static bool initialise(const struct command_line *line, struct error *error)
{
	/* DPDK reorders and overwrites the array. */
	char **words = memory_copy(line->words, (line->count + 1) * sizeof(*words));
	cpu_set_t affinity;

	sched_getaffinity(0, sizeof(affinity), &affinity);

	bool started = rte_eal_init(line->count, words) >= 0 ||
		       error_set(error, "cannot start DPDK: %s", rte_strerror(rte_errno));

	sched_setaffinity(0, sizeof(affinity), &affinity);
	free(words);
	return started;
}

/* DPDK flushes after each message. */
static ssize_t pass_message(void *log, const char *text, size_t length)
{
	log_event(log, LOG_LEVEL_WARNING, "%.*s", (int)length - (text[length - 1] == '\n'), text);
	return (ssize_t)length;
}

/* EAL tries VFIO whenever the host has it, which a daemon without a card need not be allowed. */
static ssize_t pass_all_but_vfio(void *log, const char *text, size_t length)
{
	static const char refusal[] = "Cannot open VFIO container";

	if (memmem(text, length, refusal, strlen(refusal)) != NULL)
		return (ssize_t)length;
	return pass_message(log, text, length);
}

bool eal_start(const struct eal_config *config, struct error *error)
{
	struct command_line line = {
		.config = config,
		.words = NEW_ARRAY(char *,
				   OWN_ARGUMENTS_MAX + config->card_count + config->argument_count),
	};

	add(&line, "weft");
	add(&line, "--log-level=error");
	add(&line, "--no-telemetry");
	choose_memory(&line);
	choose_devices(&line);
	choose_core(&line);
	for (size_t i = 0; i < config->argument_count; i++)
		add(&line, config->arguments[i]);

	cookie_io_functions_t messages = {.write = config->card_count > 0 ? pass_message
									  : pass_all_but_vfio};

	if (config->log != NULL)
		rte_openlog_stream(fopencookie(config->log, "w", messages));

	bool started = initialise(&line, error);

	for (int i = 0; i < line.count; i++)
		free(line.words[i]);
	free(line.words);
	return started;
}

void eal_stop(void)
{
	rte_eal_cleanup();
}
