/* The keys that a pipeline names. */
#pragma once

#include "pipeline/pipeline.h"
#include "seal/keyring.h"

/* Wipe `keys` afterwards, even on failure. */
bool key_files_load(const struct pipeline *pipeline, struct keyring *keys, struct error *error);
