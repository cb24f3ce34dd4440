#include "tools/command/files.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool files_is_folder(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

bool files_create_folder(const char *path)
{
    char *parent = allocated(strdup(path));
    for (char *slash = strchr(parent + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(parent, 0777);
        *slash = '/';
    }
    free(parent);
    return mkdir(path, 0777) == 0 || (errno == EEXIST && files_is_folder(path)) ||
           FAIL("cannot create the folder %s: %s", path, strerror(errno));
}

bool files_are_same(const char *path, const char *other)
{
    if (!path || !other) {
        return false;
    }
    struct stat first;
    struct stat second;
    return strcmp(path, other) == 0 ||
           (stat(path, &first) == 0 && stat(other, &second) == 0 && first.st_dev == second.st_dev &&
            first.st_ino == second.st_ino);
}

bool files_check_folder_of(const char *path)
{
    char *copy = allocated(strdup(path));
    const char *folder = dirname(copy);
    bool exists =
        files_is_folder(folder) || FAIL("cannot write %s: there is no folder %s", path, folder);
    free(copy);
    return exists;
}

bool files_create(const char *path, FILE **file)
{
    *file = fopen(path, "w");
    return *file || FAIL("cannot write %s: %s", path, strerror(errno));
}

bool files_finish(const char *path, FILE *file)
{
    bool is_written = !ferror(file);
    return (fclose(file) == 0 && is_written) || FAIL("cannot write %s: %s", path, strerror(errno));
}
