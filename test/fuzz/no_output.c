/*
 * no_output.c
 *	  The modules that read manifests also write them, which no fuzz target does.
 */
#include "fuzz.h"
#include "io/file_io.h"

OutputFile *
file_create(FileIO *io, const char *uri, WriteMode mode)
{
	promise_broken("no file is written");
}

void
file_write(OutputFile *file, Bytes bytes)
{
	promise_broken("no file is written");
}

bool
file_finish(OutputFile *file)
{
	promise_broken("no file is written");
}
