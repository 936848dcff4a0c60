/* The files of web/, which the build puts into the library. All are text. */
#ifndef WS_WEB_PAGES_H
#define WS_WEB_PAGES_H

#include <stdbool.h>

typedef struct ws_page {
    const char *text, *type;
} ws_page;

/* `path` is "/" for FOLDER/index.html, "/FOLDER/NAME" or "/shared/NAME". */
bool ws_page_find(const char *folder, const char *path, ws_page *page);

#endif
