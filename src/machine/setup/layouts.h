/* The machine files that set-up starts from. They are those of examples/, which the build embeds. */
#ifndef WS_MACHINE_SETUP_LAYOUTS_H
#define WS_MACHINE_SETUP_LAYOUTS_H

#include <stdbool.h>

typedef struct ws_machine_layout {
    const char *name, *title;
    const char *text, *more_text;
    bool has_owl_lamps;
} ws_machine_layout;

/* Ends with a NULL name. */
extern const ws_machine_layout ws_machine_layouts[];

#endif
