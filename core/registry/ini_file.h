/* Reads an INI file through iniparser, without its silent misreadings and its printing. */
#ifndef TENON_CORE_INI_FILE_H
#define TENON_CORE_INI_FILE_H

#include <iniparser.h>
#include <tenon/status.h>

/* Sections and keys are spelled alike. A dot or a colon would be ambiguous in a device's name. */
#define INI_NAME_RULE "1 to 63 letters, digits, '_' or '-'"
#define INI_NAME_CAPACITY 64

bool ini_is_name(const char *name, size_t length);

/* Sections and keys come back in lower case. A line that has no single meaning is TENON_BAD_FILE,
 * with the file and line in the message. Free the result with iniparser_freedict. */
tenon_status ini_file_load(const char *path, dictionary **contents);

/* In a Turkish locale, tolower would part "I" from "i". */
static inline char ascii_lower(char letter)
{
    return (char)(letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter);
}

#endif
