/*
 * A lab that a test types commands into. Files to send are made in a folder of its own, which is
 * the working directory until the lab is freed:
 *
 *	struct typed_lab *typed = typed_lab_new(typed_lab_config("switch:4"));
 *	typed_lab_make_file(typed, "file", 1 << 20);
 *	typed_lab_expect(typed, EXIT_FAILED, "kill n3 --after 200us; cast file");
 *	assert_true(typed_lab_has_copy(typed, "n2", "file"));
 *	typed_lab_free(typed);
 */
#pragma once

#include "command/lab_session.h"

struct typed_lab {
	struct lab *lab;
	struct scratch files;
	char *earlier_folder;
	char *out; /* what the last commands printed */
	char *err;
	struct lab_session session;
};

/* WEFT_LOG=1 prints the nodes' logs, and all that commands print. */
struct lab_config typed_lab_config(const char *topology);
/* With all nodes knowing each other. */
struct typed_lab *typed_lab_new(struct lab_config config);
/* Fails the test unless every mbuf is back. */
void typed_lab_free(struct typed_lab *typed);

enum exit_status typed_lab_run(struct typed_lab *typed, const char *commands);
/* Fails the test, with the seed and the output, unless they end with this status. */
void typed_lab_expect(struct typed_lab *typed, enum exit_status status, const char *commands);

struct lab_member *typed_lab_member(struct typed_lab *typed, const char *node);
/* The sum of "layer.name" over a living node's lcores. Fails the test if it has no such counter. */
uint64_t typed_lab_counter(struct typed_lab *typed, const char *node, const char *name);

/* Of random bytes. */
void typed_lab_make_file(struct typed_lab *typed, const char *path, size_t size);
/* Whether the node's inbox has the same bytes under the same path. */
bool typed_lab_has_copy(struct typed_lab *typed, const char *node, const char *path);
/* The regular files in the node's inbox, staged ones too. */
size_t typed_lab_count_files(struct typed_lab *typed, const char *node);
