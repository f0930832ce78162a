#include "fuzz/harness/target.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"
#include "fuzz/harness/folders.h"
#include "fuzz/harness/taps.h"
#include "fuzz/harness/unseal.h"

/* Far above the numbers that a run uses, so that the file in memory isn't taken for a leak. */
#define MEMORY_FILE_DESCRIPTOR 900
#define DESCRIPTORS_WATCHED 16

struct part_seeds {
	struct seeds seeds;
	struct seeds *whole;
	uint8_t index;
};

const struct part *target_part(const struct target *target, uint8_t first_byte)
{
	return first_byte < ARRAY_SIZE(target->parts) ? target->parts[first_byte] : NULL;
}

static void add_to_whole(struct seeds *seeds, const void *data, size_t length)
{
	const struct part_seeds *part = CONTAINER_OF(seeds, struct part_seeds, seeds);
	struct writer seed = {0};

	write_u8(&seed, part->index);
	write_bytes(&seed, data, length);
	seeds_add_written(part->whole, &seed);
}

void target_sow(const struct target *target, struct seeds *seeds)
{
	for (struct part_seeds part = {{add_to_whole}, seeds, 0};
	     target_part(target, part.index) != NULL; part.index++)
		target->parts[part.index]->sow(&part.seeds);
}

/* The lowest numbers are given out first, so a leak shows among them. */
static unsigned int open_descriptors(void)
{
	unsigned int count = 0;

	for (int fd = 0; fd < DESCRIPTORS_WATCHED; fd++)
		count += fcntl(fd, F_GETFD) >= 0;
	return count;
}

void target_run(const struct target *target, const void *data, size_t length)
{
	struct reader input = reader_of(data, length);
	const struct part *part = target_part(target, read_u8(&input));

	if (input.failed || part == NULL)
		return;
	folders_prepare();

	unsigned int before = open_descriptors();

	part->run(input);
	taps_remove();
	unsealed = false;
	assert_int_equal(open_descriptors(), before);
}

void seeds_add_text(struct seeds *seeds, const char *text)
{
	seeds->add(seeds, text, strlen(text));
}

void seeds_add_written(struct seeds *seeds, struct writer *writer)
{
	seeds->add(seeds, writer->data, writer->length);
	free(writer->data);
	*writer = (struct writer){0};
}

struct reader input_piece(struct reader *input)
{
	size_t length = read_u16(input);

	length = input->failed ? 0 : MIN(length, input->left);
	return reader_of(length > 0 ? read_span(input, length) : input->data, length);
}

void write_piece(struct writer *writer, const void *data, size_t length)
{
	write_u16(writer, (uint16_t)length);
	write_bytes(writer, data, length);
}

char *input_text(struct reader *input)
{
	size_t length = strnlen((const char *)input->data, input->left);
	char *text = memory_zeroed(length + 1, 1);

	read_bytes(input, text, length);
	read_span(input, MIN(1, input->left));
	return text;
}

static char input_path[32];

bool is_input_file(const char *path)
{
	return path == input_path;
}

const char *input_file(struct reader content)
{
	int fd = memfd_create("input", MFD_CLOEXEC);

	assert_int_equal(write(fd, content.data, content.left), content.left);
	assert_int_equal(dup3(fd, MEMORY_FILE_DESCRIPTOR, O_CLOEXEC), MEMORY_FILE_DESCRIPTOR);
	close(fd);
	snprintf(input_path, sizeof(input_path), "/proc/self/fd/%d", MEMORY_FILE_DESCRIPTOR);
	return input_path;
}
