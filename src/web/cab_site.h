/* The driver's page: what the running machine sees and does, and its arm, stop and sensitivity controls. The
 * page asks for each picture when it has shown the last, so a slow phone gets fewer and nothing queues. */
#ifndef WS_WEB_CAB_SITE_H
#define WS_WEB_CAB_SITE_H

#include "machine/run/rig.h"
#include "web/cab_teaching.h"

/* All are borrowed. */
typedef struct ws_cab {
    ws_rig *rig;
    const ws_machine *machine;
    atomic_bool *setup_wanted; /* NULL, or set when the driver ends the pass to go to the set-up page */
    ws_cab_teaching *teaching; /* NULL if it cannot be taught */
} ws_cab;

/* `cab` must outlive the site's server. */
ws_site ws_cab_site(ws_cab *cab);

#endif
