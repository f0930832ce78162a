#include "fuzz/harness/folders.h"

#include <fts.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "fuzz/harness/target.h"
#include "lab/scratch.h"

DECLARE_WRAP(scratch_open);
DECLARE_WRAP(scratch_close);

static struct scratch top;
static unsigned int depth; /* they are closed in the reverse of the order they were opened in */

void folders_prepare(void)
{
	struct error error;

	if (top.path == NULL && !REAL(scratch_open)(&top, &error))
		fail_msg("%s", error.text);
}

bool WRAPPED(scratch_open)(struct scratch *scratch, struct error *error)
{
	*scratch = (struct scratch){.path = string_format("%s/%u", top.path, depth++)};
	return mkdir(scratch->path, S_IRWXU) == 0 || error_errno(error, "%s", scratch->path);
}

void WRAPPED(scratch_close)(struct scratch *scratch)
{
	FTS *walk = fts_open((char *[]){scratch->path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);

	for (const FTSENT *entry; (entry = fts_read(walk)) != NULL;)
		assert_int_equal(entry->fts_info == FTS_D ? chmod(entry->fts_path, S_IRWXU)
							  : remove(entry->fts_path),
				 0);
	fts_close(walk);
	free(scratch->path);
	scratch->path = NULL;
	depth--;
}
