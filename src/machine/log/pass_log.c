#include "machine/log/pass_log.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <weedsight/version.h>

#include "base/file.h"
#include "base/json.h"
#include "base/memory.h"
#include "machine/log/geo.h"
#include "machine/log/map_file.h"
#include "machine/log/writer_thread.h"

#define JSON_FORM (JSON_COMPACT | JSON_REAL_PRECISION(12))

enum { WEEDS, APPLIED, MISSED, MAPS, LOG = MAPS, MACHINE_COPY, SUMMARY };
enum { LOG_VERSION = 1, MOST_WAITING_BYTES = 8 << 20 };

static const char *const names[] = {"weeds.geojson", "applied.geojson", "missed.geojson",
                                    "log.jsonl",     "machine.ini",     "summary.json"};

struct ws_pass_log {
    ws_writer_thread *writer;
    int64_t start_us;
    ws_geo geo;
    ws_path folder;
    int folder_lock;      /* or -1 */
    ws_append_file lines; /* the writer's, as the maps are */
    ws_map_file maps[MAPS];
};

static ws_status write_piece(void *context, int kind, const void *bytes, size_t size, ws_error *err)
{
    ws_pass_log *log = context;
    if (kind < MAPS)
        return ws_map_file_add(&log->maps[kind], bytes, size, err);
    if (kind == LOG)
        return ws_append_file_add(&log->lines, bytes, size, err);
    return ws_file_write(ws_path_join(log->folder.text, names[kind]).text, bytes, size, WS_FILE_DURABLE, err);
}

static ws_status sync_files(void *context, ws_error *err)
{
    ws_pass_log *log = context;
    WS_TRY(ws_append_file_sync(&log->lines, err));
    for (int i = 0; i < MAPS; i++)
        WS_TRY(ws_map_file_sync(&log->maps[i], err));
    return WS_OK;
}

static void send_text(ws_pass_log *log, int kind, const char *text, const char *after)
{
    const size_t sizes[] = {strlen(text), strlen(after)};
    char *room = ws_writer_thread_reserve(log->writer, kind, sizes[0] + sizes[1]);
    if (!room)
        return;
    memcpy(mempcpy(room, text, sizes[0]), after, sizes[1]);
    ws_writer_thread_send(log->writer);
}

/* Takes over `value`. */
static void send_json(ws_pass_log *log, int kind, json_t *value)
{
    char *text = json_dumps(value, kind == SUMMARY ? JSON_INDENT(2) | JSON_REAL_PRECISION(12) : JSON_FORM);
    if (text)
        send_text(log, kind, text, kind < MAPS ? "" : "\n");
    free(text);
    json_decref(value);
}

static json_t *rounded(double value, int decimals)
{
    const double scale = pow(10, decimals);
    return isfinite(value) ? json_real(round(value * scale) / scale) : json_null();
}

static json_t *seconds(const ws_pass_log *log, int64_t time_us)
{
    return rounded(((double)time_us - (double)log->start_us) * 1e-6, 4);
}

void ws_pass_log_line(ws_pass_log *log, const char *event, int64_t time_us, json_t *fields)
{
    json_t *line = json_pack("{ss so}", "event", event, "t", seconds(log, time_us));
    json_object_update_new(line, fields);
    send_json(log, LOG, line);
}

/* The files are made later, on the writer's thread, so only the lock keeps two passes from sharing them. A
 * folder that cannot be opened is left for the writer to report. */
static ws_status claim_folder(ws_pass_log *log, ws_error *err)
{
    const char *folder = log->folder.text;
    const ws_status locked = ws_folder_lock(folder, "another pass is writing there; choose another folder",
                                            &log->folder_lock, err);
    if (log->folder_lock >= 0)
        WS_TRY(locked);
    for (int i = 0; i <= SUMMARY; i++)
        if (ws_is_file(ws_path_join(folder, names[i]).text))
            return WS_FAIL(err, WS_ERR_IO, "%s already holds a %s; choose another folder", folder, names[i]);
    return WS_OK;
}

static void free_log(ws_pass_log *log)
{
    if (log->folder_lock >= 0)
        close(log->folder_lock);
    free(log);
}

ws_status ws_pass_log_start(const ws_machine_file *file, const char *folder, int64_t start_us, bool patient,
                            ws_pass_log **log, ws_error *err)
{
    *log = NULL;
    ws_pass_log *l = WS_TRY_ALLOC(calloc(1, sizeof *l), err);
    *l = (ws_pass_log){
        .start_us = start_us, .geo.antenna = file->gnss.antenna, .folder = ws_path_of("%s", folder)};
    l->lines = (ws_append_file){.path = ws_path_join(folder, names[LOG]), .head = "", .tail = ""};
    for (int i = 0; i < MAPS; i++)
        ws_map_file_init(&l->maps[i], ws_path_join(folder, names[i]).text);
    const ws_writer_setup writer = {write_piece, sync_files, l, "the log", MOST_WAITING_BYTES, patient};
    ws_status status = claim_folder(l, err);
    if (status == WS_OK)
        status = ws_writer_thread_start(&writer, &l->writer, err);
    if (status != WS_OK) {
        free_log(l);
        return status;
    }
    char date[32];
    strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
    ws_pass_log_line(l, "start", start_us,
                     json_pack("{si ss ss ss sb}", "version", LOG_VERSION, "weedsight", WS_VERSION, "date",
                               date, "mode", ws_mode_name(file->machine.mode), "dry_run",
                               file->outputs == WS_OUTPUTS_DRY_RUN));
    send_text(l, MACHINE_COPY, file->text, "");
    *log = l;
    return WS_OK;
}

json_t *ws_pass_summary_json(const ws_pass_summary *summary)
{
    const ws_pass_summary *s = summary;
    return json_pack("{so so so so so so sI sI so sI so sI sI}", "seconds", rounded(s->seconds, 2),
                     "distance_m", rounded(s->distance_m, 3), "area_m2", rounded(s->area_m2, 3), "treated_m2",
                     rounded(s->treated_m2, 4), "ground_treated",
                     rounded(100 * s->treated_m2 / s->area_m2, 2), "missed_m2", rounded(s->missed_m2, 3),
                     "weeds", (json_int_t)s->weeds, "weeds_treated", (json_int_t)s->weeds_treated,
                     "weeds_treated_percent", rounded(100 * (double)s->weeds_treated / (double)s->weeds, 2),
                     "pulses", (json_int_t)s->pulses, "litres", rounded(s->litres, 6), "frames",
                     (json_int_t)s->frames, "frames_held", (json_int_t)s->frames_held);
}

void ws_pass_log_finish(ws_pass_log *log, const ws_pass_summary *summary, int64_t now_us, char *problem,
                        size_t size)
{
    if (!log)
        return;
    ws_pass_log_line(log, "end", now_us, ws_pass_summary_json(summary));
    json_t *whole = json_pack("{si}", "version", LOG_VERSION);
    json_object_update_new(whole, ws_pass_summary_json(summary));
    send_json(log, SUMMARY, whole);
    ws_writer_thread_finish(log->writer, problem, size);
    ws_append_file_close(&log->lines);
    for (int i = 0; i < MAPS; i++)
        ws_map_file_close(&log->maps[i]);
    free_log(log);
}

void ws_pass_log_problem(ws_pass_log *log, char *problem, size_t size)
{
    ws_writer_thread_problem(log->writer, problem, size);
}

void ws_pass_log_fix(ws_pass_log *log, int64_t time_us, const ws_fix *fix)
{
    ws_geo_add(&log->geo, time_us, fix);
}

/* `across` and `along` are shares of the thing's size, from its middle. NULL without a fix. */
static json_t *position(const ws_pass_log *log, const ws_event *event, double across, double along)
{
    const ws_xy point = {event->from_machine_mm.x + across * event->width_mm,
                         event->from_machine_mm.y + along * event->length_mm};
    ws_place place;
    if (!ws_geo_locate(&log->geo, event->time_us, point, &place))
        return NULL;
    return json_pack("[oo]", rounded(place.longitude_deg, 8), rounded(place.latitude_deg, 8));
}

/* Anticlockwise and closed, as RFC 7946 wants. */
static json_t *outline(const ws_pass_log *log, const ws_event *event)
{
    static const double corners[][2] = {{-0.5, -0.5}, {0.5, -0.5}, {0.5, 0.5}, {-0.5, 0.5}, {-0.5, -0.5}};
    json_t *ring = json_array();
    for (int i = 0; i < 5; i++)
        json_array_append_new(ring, position(log, event, corners[i][0], corners[i][1]));
    return json_pack("[o]", ring);
}

static json_t *own_fields(const ws_pass_log *log, const ws_event *event)
{
    if (event->kind == WS_EVENT_PULSE)
        return json_pack("{si so so so so}", "tool", event->pulse.tool + 1, "on",
                         seconds(log, event->pulse.on_us), "off", seconds(log, event->pulse.off_us), "duty",
                         rounded(event->pulse.duty, 3), "ml", rounded(event->pulse.ml, 4));
    if (event->kind == WS_EVENT_MISSED)
        return json_pack("{si ss}", "camera", event->missed.camera + 1, "reason",
                         ws_hold_name(event->missed.reason));
    json_t *fields = json_pack("{sI so sb}", "number", (json_int_t)event->weed.number, "area_mm2",
                               rounded(event->weed.area_mm2, 0), "treated", event->weed.treated);
    if (event->weed.species)
        WS_JSON_ADD(fields, "{so so so}", "species", ws_json_text(event->weed.species), "grams",
                    rounded(event->weed.grams, 2), "dose_ml", rounded(event->weed.dose_ml, 5));
    return fields;
}

json_t *ws_hold_names_json(unsigned holds)
{
    json_t *reasons = json_array();
    for (int reason = 0; reason < WS_HOLD_COUNT; reason++)
        if (holds >> reason & 1)
            json_array_append_new(reasons, json_string(ws_hold_name((ws_hold)reason)));
    return reasons;
}

json_t *ws_warnings_json(uint64_t warnings)
{
    json_t *list = json_array();
    for (ws_warning warning = 0; warning < WS_WARNING_COUNT; warning++)
        if (warnings >> warning & 1)
            json_array_append_new(list,
                                  json_pack("{ss ss ss}", "name", ws_warning_name(warning), "text",
                                            ws_warning_text(warning), "remedy", ws_warning_remedy(warning)));
    return list;
}

void ws_pass_log_event(ws_pass_log *log, const ws_event *event)
{
    static const struct {
        const char *name;
        int map;
    } kinds[] = {[WS_EVENT_WEED] = {"weed", WEEDS},
                 [WS_EVENT_PULSE] = {"pulse", APPLIED},
                 [WS_EVENT_MISSED] = {"missed", MISSED}};
    if (event->kind == WS_EVENT_HOLD) {
        ws_pass_log_line(log, "hold", event->time_us,
                         json_pack("{so}", "reasons", ws_hold_names_json(event->holds)));
        return;
    }
    if (event->kind == WS_EVENT_WARNING) {
        ws_pass_log_line(log, "warning", event->time_us,
                         json_pack("{so}", "warnings", ws_warnings_json(event->warnings)));
        return;
    }
    json_t *fields = own_fields(log, event), *middle = position(log, event, 0, 0);
    WS_JSON_ADD(fields, "{so so so so}", "x_mm", rounded(event->ground_mm.x, 1), "y_mm",
                rounded(event->ground_mm.y, 1), "width_mm", rounded(event->width_mm, 1), "length_mm",
                rounded(event->length_mm, 1));
    if (middle) {
        const bool point = event->kind == WS_EVENT_WEED;
        send_json(log, kinds[event->kind].map,
                  json_pack("{ss s{ss so} sO}", "type", "Feature", "geometry", "type",
                            point ? "Point" : "Polygon", "coordinates",
                            point ? json_incref(middle) : outline(log, event), "properties", fields));
        json_object_set_new(fields, "position", middle);
    }
    ws_pass_log_line(log, kinds[event->kind].name, event->time_us, fields);
}
