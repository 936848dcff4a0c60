/* The page on which a machine is set up. */
#ifndef WS_WEB_SETUP_SITE_H
#define WS_WEB_SETUP_SITE_H

#include "machine/setup/setup.h"
#include "web/http.h"

typedef struct ws_setup_page {
    ws_setup *setup;
    const char *problem;        /* why the machine did not start, or "" */
    _Atomic int64_t visited_us; /* when a page last asked for the state */
} ws_setup_page;

/* `page` and what it points to must outlive the site's server. */
ws_site ws_setup_site(ws_setup_page *page);

#endif
