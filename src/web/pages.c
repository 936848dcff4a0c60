/* The files of web/, which the build puts into the library. All are text. */
#include "web/http.h"

#include <stdio.h>
#include <string.h>

#include "base/num.h"

/* Each file's path and its text, both ending in NUL, and then an empty path. The build writes the list. */
#define WS_EMBED(path, file) ".asciz \"" path "\"\n.incbin \"" file "\"\n.byte 0\n"
__asm__(".pushsection .rodata\n"
        ".global ws_page_files\n"
        ".hidden ws_page_files\n"
        "ws_page_files:\n"
#include "page_list.h"
        ".byte 0\n"
        ".popsection\n");
extern const char ws_page_files[];

static const char *type_of(const char *path)
{
    static const char *const types[][2] = {{".html", "text/html; charset=utf-8"},
                                           {".js", "text/javascript; charset=utf-8"},
                                           {".css", "text/css; charset=utf-8"},
                                           {".svg", "image/svg+xml"}};
    for (int i = 0; i < WS_COUNT(types); i++)
        if (strcmp(strrchr(path, '.'), types[i][0]) == 0)
            return types[i][1];
    return NULL;
}

static bool lies_in(const char *path, const char *folder)
{
    const size_t length = strlen(folder);
    return path[0] == '/' && strncmp(path + 1, folder, length) == 0 && path[1 + length] == '/';
}

bool ws_page_find(const char *folder, const char *path, ws_page *page)
{
    char front[64];
    if (strcmp(path, "/") == 0) {
        snprintf(front, sizeof front, "/%s/index.html", folder);
        path = front;
    }
    if (!lies_in(path, folder) && !lies_in(path, "shared"))
        return false;
    for (const char *name = ws_page_files; *name;) {
        const char *text = name + strlen(name) + 1;
        if (strcmp(name, path) == 0) {
            *page = (ws_page){text, type_of(name)};
            return true;
        }
        name = text + strlen(text) + 1;
    }
    return false;
}
