#include "cli/common/decision.h"

#include <inttypes.h>

#include "cli/common/console.h"
#include "vision/model/metadata.h"
#include "vision/segment/segmenter.h"

ws_status cli_decision_read(const cli_decision *chosen, double *weed_threshold, ws_error *err)
{
    if (chosen->most_likely && chosen->threshold > 0)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "give --threshold or --most-likely, not both");
    *weed_threshold = chosen->most_likely ? WS_MOST_LIKELY : chosen->threshold;
    return WS_OK;
}

void cli_budget_show(cli_call *call, double threshold, double budget)
{
    WS_JSON_ADD(call->result, "{sf so}", "weed_threshold", threshold, "crop_budget",
                budget > 0 ? json_real(budget) : json_null());
    if (budget > 0)
        cli_print(call, "Weed threshold %.6g, chosen with a budget of %g%% of crop plants harmed.", threshold,
                  budget);
    else if (threshold > 0)
        cli_print(call, "Weed threshold %.6g.", threshold);
    else
        cli_print(call, "No weed threshold: each pixel gets its most likely class.");
}

void cli_decision_show(cli_call *call, const ws_model *model, double weed_threshold)
{
    const double threshold = ws_weed_threshold(model, weed_threshold);
    cli_budget_show(call, threshold, ws_budget_at(ws_model_describe(model), threshold));
}

void cli_unfamiliar_warn(int64_t unfamiliar, int64_t pictures)
{
    if (unfamiliar > 0)
        cli_warn("%" PRId64 " of %" PRId64 " pictures are unfamiliar: they are not like the fields where the "
                 "model learnt this crop, so it cannot tell crop from weed there; "
                 "teach it your field with 'weedsight teach PICTURES --crop NAME -o MODEL'",
                 unfamiliar, pictures);
}
