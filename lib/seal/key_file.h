/* The cluster key on disk. Errors name the file. */
#pragma once

#include "base/error.h"
#include "seal/secret.h"

/* Creates it with mode 0600, and never overwrites. */
bool key_file_create(const char *path, struct error *error);
/* Refuses a file that others can read. */
bool key_file_load(const char *path, struct secret *key, struct error *error);
