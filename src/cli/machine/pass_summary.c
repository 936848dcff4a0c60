#include "cli/machine/pass_summary.h"

#include <inttypes.h>

#include "cli/common/console.h"
#include "machine/log/pass_log.h"

void cli_show_pass(cli_call *call, const ws_pass_summary *summary, const char *folder)
{
    const ws_pass_summary *s = summary;
    json_object_update_new(call->result, ws_pass_summary_json(s));
    json_object_set_new(call->result, "output", folder ? ws_json_text(folder) : json_null());
    cli_print(call, "The pass covered %.1f m and %.2f m2 in %.0f s.", s->distance_m, s->area_m2, s->seconds);
    cli_print(call, "Treated %" PRIu64 " of %" PRIu64 " weeds and %.1f%% of the ground, with %.3f L.",
              s->weeds_treated, s->weeds, s->area_m2 > 0 ? 100 * s->treated_m2 / s->area_m2 : 0, s->litres);
    if (s->missed_m2 > 0)
        cli_print(call, "Missed %.2f m2 of ground; the log says where and why.", s->missed_m2);
    if (folder)
        cli_print(call, "The log is in %s.", folder);
}

void cli_tell_warnings(uint64_t warnings)
{
    for (ws_warning warning = 0; warning < WS_WARNING_COUNT; warning++)
        if (warnings >> warning & 1)
            cli_warn("%s %s", ws_warning_text(warning), ws_warning_remedy(warning));
}

void cli_show_warnings(cli_call *call, uint64_t warnings, uint64_t told)
{
    cli_tell_warnings(warnings & ~told);
    json_object_set_new(call->result, "warnings", ws_warnings_json(warnings));
}
