/* The page that asks about one plant at a time. */
#ifndef WS_WEB_TEACH_SITE_H
#define WS_WEB_TEACH_SITE_H

#include "label/lesson_runner.h"
#include "web/http.h"

/* How the person has left the page. */
typedef enum ws_lesson_ending { WS_LESSON_OPEN, WS_LESSON_LEFT, WS_LESSON_ACCEPTED } ws_lesson_ending;

/* Set the first three, which are borrowed, and zero the rest. */
typedef struct ws_teach_page {
    ws_lesson_runner *runner;
    const ws_lesson_plan *plan;
    bool on_machine; /* the page then leads back to the cab, and asks whether to use the model */
    json_int_t run;  /* plants have their numbers, and pictures may be cached, for one run */
    int changes;     /* of the answers */
    atomic_bool visited;
    _Atomic ws_lesson_ending ending;
} ws_teach_page;

/* `page` must outlive the site's server. */
ws_site ws_teach_site(ws_teach_page *page);

#endif
