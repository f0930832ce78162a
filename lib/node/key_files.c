#include "node/key_files.h"

#include "seal/key_file.h"

bool key_files_load(const struct pipeline *pipeline, struct keyring *keys, struct error *error)
{
	const struct pipeline_node *node = &pipeline->node;

	*keys = (struct keyring){.has_second = node->second_key != NULL};
	if (node->key == NULL) {
		error_set(error, "a node needs the cluster key: give --key FILE, or \"key = FILE\" "
				 "under [node]; `weft key new FILE` makes one");
		return pipeline->path != NULL && error_prefix(error, "%s", pipeline->path);
	}
	if (!key_file_load(node->key, &keys->first, error))
		return pipeline_blame(pipeline, &node->section, "key", error);
	return !keys->has_second || key_file_load(node->second_key, &keys->second, error) ||
	       pipeline_blame(pipeline, &node->section, "second_key", error);
}
