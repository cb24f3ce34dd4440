/* Folders, and the files that the command writes. */
#ifndef TENON_COMMAND_FILES_H
#define TENON_COMMAND_FILES_H

#include "tools/command/failure.h"

#include <stdio.h>

bool files_is_folder(const char *path);

/* With its parents. */
bool files_create_folder(const char *path);

/* Whether two paths are equal or lead to one file. Either may be NULL. */
bool files_are_same(const char *path, const char *other);

/* Fails if there is no folder for a file at `path`, which is best known before long work. */
bool files_check_folder_of(const char *path);

/* files_finish closes the file, and fails if any write to it did. */
bool files_create(const char *path, FILE **file);
bool files_finish(const char *path, FILE *file);

#endif
