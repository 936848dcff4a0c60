#include "base/path.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

ws_path ws_path_of(const char *format, ...)
{
    ws_path path;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path.text, sizeof path.text, format, arguments);
    va_end(arguments);
    return path;
}

ws_path ws_path_join(const char *folder, const char *name)
{
    const size_t length = strlen(folder);
    return ws_path_of("%s%s%s", folder, length > 0 && folder[length - 1] == '/' ? "" : "/", name);
}

ws_path ws_path_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? ws_path_of("%.*s", slash == path ? 1 : (int)(slash - path), path) : ws_path_of(".");
}

const char *ws_path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

ws_path ws_path_stem(const char *path)
{
    const char *name = ws_path_name(path), *dot = strrchr(name, '.');
    return ws_path_of("%.*s", dot ? (int)(dot - name) : PATH_MAX, name);
}

bool ws_is_file(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISREG(info.st_mode);
}
