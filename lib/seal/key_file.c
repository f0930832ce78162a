/* One line: "weft-key-1", a space and 64 hexadecimal digits. White space and case don't matter. */
#include "seal/key_file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/random.h"

#define FORMAT_NAME "weft-key-"
#define FORMAT FORMAT_NAME "1"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define WHITE_SPACE " \t\r\n"
#define DIGITS (2 * sizeof(struct secret))
#define FILE_SIZE_MAX 1024

static bool write_new_key(int fd)
{
	struct random random = random_secure();
	struct secret key;
	char digits[DIGITS + 1];

	random_fill(&random, &key, sizeof(key));
	for (size_t i = 0; i < sizeof(key); i++)
		snprintf(digits + 2 * i, 3, "%02x", key.bytes[i]);

	bool written = dprintf(fd, FORMAT " %s\n", digits) > 0 && fsync(fd) == 0;

	secret_wipe(&key);
	explicit_bzero(digits, sizeof(digits));
	return written;
}

bool key_file_create(const char *path, struct error *error)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);

	if (fd < 0 && errno == EEXIST)
		return error_set(error, "%s exists already, and a key is never overwritten", path);
	if (fd < 0)
		return error_errno(error, "cannot create %s", path);

	bool written = write_new_key(fd);

	if (!written) {
		error_errno(error, "cannot write %s", path);
		unlink(path);
	}
	close(fd);
	return written;
}

static bool parse_digits(const char *digits, struct secret *key)
{
	if (digits == NULL || strlen(digits) != DIGITS)
		return false;
	for (size_t i = 0; i < sizeof(*key); i++) {
		const char pair[] = {digits[2 * i], digits[2 * i + 1], '\0'};

		if (!isxdigit((unsigned char)pair[0]) || !isxdigit((unsigned char)pair[1]))
			return false;
		key->bytes[i] = (uint8_t)strtoul(pair, NULL, 16);
	}
	return true;
}

static bool parse(char *text, struct secret *key, struct error *error)
{
	char *rest;

	if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		text += strlen(BYTE_ORDER_MARK);

	const char *format = strtok_r(text, WHITE_SPACE, &rest);

	if (format == NULL || strncasecmp(format, FORMAT_NAME, strlen(FORMAT_NAME)) != 0)
		return error_set(error, "not a weft key (make one with `weft key new`)");
	if (strcasecmp(format, FORMAT) != 0)
		return error_set(error, "the key is for another version of weft, not " FORMAT);
	if (!parse_digits(strtok_r(NULL, WHITE_SPACE, &rest), key) ||
	    strtok_r(NULL, WHITE_SPACE, &rest) != NULL)
		return error_set(error,
				 "the key is damaged: " FORMAT " must be followed by %zu "
				 "hexadecimal digits and nothing else (copy it again)",
				 DIGITS);
	return true;
}

static bool read_private(int fd, char text[FILE_SIZE_MAX + 1], struct error *error)
{
	struct stat status;

	if (fstat(fd, &status) != 0)
		return error_errno(error, "cannot read the key");
	if (!S_ISREG(status.st_mode) || status.st_size > FILE_SIZE_MAX)
		return error_set(error, "not a weft key (make one with `weft key new`)");
	if (status.st_mode & (S_IRWXG | S_IRWXO))
		return error_set(error,
				 "others can read or change this key (mode %04o): chmod 600 it",
				 status.st_mode & ALLPERMS);
	if (read(fd, text, FILE_SIZE_MAX) < 0)
		return error_errno(error, "cannot read the key");
	return true;
}

bool key_file_load(const char *path, struct secret *key, struct error *error)
{
	char text[FILE_SIZE_MAX + 1] = {0};
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a FIFO must not hang us */

	if (fd < 0 && errno == ENOENT)
		return error_set(error,
				 "%s: no such key file (copy the cluster's, or make one with "
				 "`weft key new`)",
				 path);
	if (fd < 0)
		return error_errno(error, "%s: cannot read the key", path);

	bool loaded = read_private(fd, text, error) && parse(text, key, error);

	explicit_bzero(text, sizeof(text));
	close(fd);
	return loaded || error_prefix(error, "%s", path);
}
