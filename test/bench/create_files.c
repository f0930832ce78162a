/*
 * create_files FOLDER COPIES COUNT: the least that receivers of many small files must do. Each of
 * COPIES processes creates, writes and closes COUNT files of 4 KB. Prints the seconds.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "base/time.h"
#include "store/file.h"

#define FILE_SIZE 4096
#define FILES_PER_FOLDER 200

static void create_copy(unsigned long copy, unsigned long count)
{
	static const char data[FILE_SIZE] = "x";
	char name[64];
	int folder = -1;

	for (unsigned long i = 0; i < count; i++) {
		(void)snprintf(name, sizeof(name), "%lu.%lu", copy, i);
		if (i % FILES_PER_FOLDER == 0) {
			close_fd(&folder);
			mkdir(name, S_IRWXU);
			folder = open_folder(AT_FDCWD, name);
		}

		int fd = openat(folder, name, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);

		if (fd < 0 || !write_at(fd, data, sizeof(data), 0))
			err(EXIT_FAILURE, "%s", name);
		close(fd);
	}
}

int main(int argc, char **argv)
{
	if (argc != 4 || chdir(argv[1]) != 0)
		errx(EXIT_FAILURE, "usage: create_files FOLDER COPIES COUNT");

	uint64_t began_ns = clock_now_ns();
	unsigned long copies = strtoul(argv[2], NULL, 10);

	for (unsigned long copy = 0; copy < copies; copy++)
		if (fork() == 0) {
			create_copy(copy, strtoul(argv[3], NULL, 10));
			return EXIT_SUCCESS;
		}
	for (int status; copies > 0; copies--)
		if (wait(&status) < 0 || status != 0)
			return EXIT_FAILURE;
	printf("%f\n", (double)(clock_now_ns() - began_ns) / SECOND_NS);
	return EXIT_SUCCESS;
}
