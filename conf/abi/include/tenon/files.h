/* Helps a program never to lose a file: these functions name the files that Tenon reads, so that
 * the program can avoid replacing them, and write other files safely.
 *
 * Every file that Tenon writes appears whole or not at all. A failure, a full disk or a kill leaves
 * an older file as it was. A replaced file keeps its permissions, and a symbolic link to it stays.
 * A pipe, a device or a path such as /dev/stdout gets the bytes as they are written. */
#ifndef TENON_FILES_H
#define TENON_FILES_H

#include <tenon/status.h>

TENON_BEGIN_DECLARATIONS

/* These functions list files. Each key is a path, and its value says what the file is, as in "the
 * model's weights". A core lists its registry's files and the plugins that they name. A network
 * lists its model and its weights or external data, or nothing if it was read from memory or built
 * in code. */
TENON_API tenon_status tenon_core_list_files(tenon_core *core, tenon_properties **files);
TENON_API tenon_status tenon_network_list_files(const tenon_network *network,
                                                tenon_properties **files);

/* Writes any bytes as a file, in the way described above. */
TENON_API tenon_status tenon_file_write(const char *path, const void *data, size_t bytes);

TENON_END_DECLARATIONS

#endif
