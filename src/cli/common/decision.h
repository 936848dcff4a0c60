/* The options and the words for how weed is decided. */
#ifndef WS_CLI_COMMON_DECISION_H
#define WS_CLI_COMMON_DECISION_H

#include <weedsight/segment.h>

#include "cli/common/command.h"

typedef struct cli_decision {
    const char *crop;
    double threshold;
    bool most_likely;
} cli_decision;

/* For settings with a member `cli_decision decision`. */
#define CLI_CROP_OPTION(settings)                                                                            \
    {                                                                                                        \
        .name = "crop", .value = "NAME", .type = CLI_TEXT, .offset = offsetof(settings, decision.crop),      \
        .help = "the crop that grows here, for a model that knows several; it then finds more weeds"         \
    }
#define CLI_THRESHOLD_OPTION(settings)                                                                       \
    {                                                                                                        \
        .name = "threshold", .value = "T", .type = CLI_NUMBER,                                               \
        .offset = offsetof(settings, decision.threshold), .min = 0.001, .max = 1,                            \
        .help = "treat only the plants whose weed probability is above this (default: the model's own)"      \
    }
#define CLI_MOST_LIKELY_OPTION(settings)                                                                     \
    {                                                                                                        \
        .name = "most-likely", .type = CLI_FLAG, .offset = offsetof(settings, decision.most_likely),         \
        .help = "give each pixel its most likely class, which finds more weed and spares the crop less"      \
    }

/* Sets *weed_threshold as ws_segment_options takes it. */
ws_status cli_decision_read(const cli_decision *chosen, double *weed_threshold, ws_error *err);

/* Says in one line how weed is decided, and adds it to the JSON. `budget` is 0 if none chose the threshold.
 */
void cli_budget_show(cli_call *call, double threshold, double budget);
/* The same for `model` under a value from cli_decision_read. */
void cli_decision_show(cli_call *call, const ws_model *model, double weed_threshold);

/* Says nothing if there are none. */
void cli_unfamiliar_warn(int64_t unfamiliar, int64_t pictures);

#endif
