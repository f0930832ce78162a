#include "support/typed_lab.h"

#include <fts.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/memory.h"
#include "support/test.h"
#include "topology/load.h"

#define CHUNK 65536

static void require(bool ok, const struct error *error)
{
	if (!ok)
		fail_msg("%s", error->text);
}

struct lab_config typed_lab_config(const char *topology)
{
	struct error error;
	struct topology *parsed = topology_load(topology, &error);

	require(parsed != NULL, &error);

	struct lab_config config = lab_defaults(parsed);

	config.log = getenv("WEFT_LOG") != NULL ? stderr : NULL;
	return config;
}

struct typed_lab *typed_lab_new(struct lab_config config)
{
	struct typed_lab *typed = NEW(struct typed_lab);
	struct error error;

	require(scratch_open(&typed->files, &error), &error);
	typed->earlier_folder = getcwd(NULL, 0);
	assert_int_equal(chdir(typed->files.path), 0);
	typed->lab = lab_new(&config, &error);
	require(typed->lab != NULL, &error);
	assert_true(lab_settle(typed->lab));
	lab_session_open(&typed->session, typed->lab, NULL, NULL);
	return typed;
}

void typed_lab_free(struct typed_lab *typed)
{
	lab_session_close(&typed->session);
	assert_int_equal(lab_free(typed->lab), 0);
	assert_int_equal(chdir(typed->earlier_folder), 0);
	scratch_close(&typed->files);
	free(typed->earlier_folder);
	free(typed->out);
	free(typed->err);
	free(typed);
}

enum exit_status typed_lab_run(struct typed_lab *typed, const char *commands)
{
	struct client *client = &typed->session.client;
	size_t lengths[2];

	free(typed->out);
	free(typed->err);
	client->out = open_memstream(&typed->out, &lengths[0]);
	client->err = open_memstream(&typed->err, &lengths[1]);

	enum exit_status status = client_run_text(client, commands);

	fclose(client->out);
	fclose(client->err);
	if (typed->lab->config.log != NULL)
		fprintf(typed->lab->config.log, "> %s\n%s%s", commands, typed->out, typed->err);
	return status;
}

void typed_lab_expect(struct typed_lab *typed, enum exit_status status, const char *commands)
{
	enum exit_status got = typed_lab_run(typed, commands);

	if (got != status)
		fail_msg("with seed %" PRIu64 ", \"%s\" ended with %d and not %d:\n%s%s",
			 typed->lab->config.seed, commands, got, status, typed->out, typed->err);
}

struct lab_member *typed_lab_member(struct typed_lab *typed, const char *node)
{
	struct error error;
	uint32_t index;

	require(topology_lookup(typed->lab->config.topology, node, &index, &error), &error);
	return &typed->lab->members[index];
}

uint64_t typed_lab_counter(struct typed_lab *typed, const char *node, const char *name)
{
	const struct node *living = lab_node(typed_lab_member(typed, node));
	uint64_t sum = 0;
	bool found = false;

	for (unsigned int i = 0; living != NULL && i < living->lcore_count; i++) {
		const uint64_t *value = counters_find(&living->lcores[i].loop->counters, name);

		found |= value != NULL;
		sum += value != NULL ? *value : 0;
	}
	if (!found)
		fail_msg("%s has no counter %s", node, name);
	return sum;
}

void typed_lab_make_file(struct typed_lab *typed, const char *path, size_t size)
{
	FILE *file = fopen(path, "we");
	uint8_t chunk[CHUNK];

	assert_non_null(file);
	for (size_t left = size, length; left > 0; left -= length) {
		length = MIN(left, sizeof(chunk));
		random_fill(&typed->lab->random, chunk, length);
		assert_int_equal(fwrite(chunk, 1, length, file), length);
	}
	assert_int_equal(fclose(file), 0);
}

static bool same_bytes(FILE *a, FILE *b)
{
	uint8_t chunks[2][CHUNK];
	size_t length;

	do {
		length = fread(chunks[0], 1, CHUNK, a);
		if (fread(chunks[1], 1, CHUNK, b) != length ||
		    memcmp(chunks[0], chunks[1], length) != 0)
			return false;
	} while (length == CHUNK);
	return true;
}

bool typed_lab_has_copy(struct typed_lab *typed, const char *node, const char *path)
{
	char *there =
		string_format("%s/%s", typed_lab_member(typed, node)->pipeline->inbox.path, path);
	FILE *source = fopen(path, "re");
	FILE *copy = fopen(there, "re");

	free(there);
	assert_non_null(source);

	bool same = copy != NULL && same_bytes(source, copy);

	if (copy != NULL)
		fclose(copy);
	fclose(source);
	return same;
}

size_t typed_lab_count_files(struct typed_lab *typed, const char *node)
{
	char *roots[] = {typed_lab_member(typed, node)->pipeline->inbox.path, NULL};
	FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	size_t count = 0;

	assert_non_null(walk);
	for (const FTSENT *entry; (entry = fts_read(walk)) != NULL;)
		count += entry->fts_info == FTS_F;
	fts_close(walk);
	return count;
}
