/* The cab page's way to a lesson. Asking for one ends the pass, so no tool can act while it lasts. */
#ifndef WS_WEB_CAB_TEACHING_H
#define WS_WEB_CAB_TEACHING_H

#include "machine/run/rig.h"
#include "web/http.h"

typedef enum ws_lesson_wish { WS_WISH_NOTHING, WS_WISH_NEW_LESSON, WS_WISH_LAST_LESSON } ws_lesson_wish;

typedef struct ws_cab_teaching {
    bool lesson_waits;           /* as ws_machine_lesson_waits */
    char news[1024];             /* what came of the lesson before this pass */
    _Atomic ws_lesson_wish wish; /* the driver's */
} ws_cab_teaching;

/* For the cab's status; null if `teaching` is NULL. */
json_t *ws_cab_teaching_json(const ws_cab_teaching *teaching, const ws_rig_status *now);
/* Takes the driver's request for a lesson. `teaching` may be NULL, for a machine that cannot be taught. */
ws_status ws_cab_teaching_ask(ws_cab_teaching *teaching, ws_rig *rig, const ws_http_request *request,
                              ws_error *err);

#endif
