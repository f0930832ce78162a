/* The results of `show`, in other shapes. */
#pragma once

#include <jansson.h>

/* From "associations", a new array with a row for each path, which repeats its association. */
json_t *paths_of(const json_t *result);
