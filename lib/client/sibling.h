/* `weft` and `weftd` run each other. */
#pragma once

/*
 * The program of that name that belongs to this one, installed or in the build tree; or else just
 * the name, for a search of PATH. free() it.
 */
char *sibling_path(const char *name);
