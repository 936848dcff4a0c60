/* A sprayer that has its own camera, valves and, if it likes, poses, and leaves the rest to the controller.
 *
 *     sprayer MACHINE.ini [--poses FILE] [--record FOLDER] < FRAMES
 *
 * FRAMES are raw RGB pictures of the size and rate of the machine's one camera, as these give:
 *
 *     ffmpeg -i pass.mp4 -s 640x480 -r 30 -f rawvideo -pix_fmt rgb24 - | sprayer robot.ini --poses poses.txt
 *
 * A machine with "odometry = poses" needs FILE, which has a line "SECONDS X_MM Y_MM TURN_RAD" for each pose.
 * The first frame is at 0 seconds. `weedsight replay FOLDER` goes through a recorded pass again.
 *
 * Here the valves are printed lines, and time passes only with the frames. On a real machine, stamp frames
 * and poses by one steady clock, and follow the newest plan on a thread that does nothing else.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <weedsight/control.h>
#include <weedsight/version.h>

typedef struct sprayer {
    ws_machine_info machine;
    ws_controller *controller;
    ws_recorder *recorder;
    FILE *poses;
    int64_t now_us, pose_us;
    ws_plan plan;
    bool open_valves[WS_MAX_TOOLS];
} sprayer;

static void set_valves(sprayer *s, const bool *open)
{
    for (int i = 0; i < s->machine.tool_count; i++)
        if (open[i] != s->open_valves[i])
            printf("%.4f s: valve %d %s\n", (double)s->now_us / 1e6, i + 1, open[i] ? "opens" : "closes");
    memcpy(s->open_valves, open, sizeof s->open_valves);
}

static void follow_plan(sprayer *s, int64_t until_us)
{
    while (s->now_us < until_us) {
        const ws_tool_states states = ws_plan_at(&s->plan, s->now_us);
        set_valves(s, states.on);
        s->now_us = states.next_change_us < until_us ? states.next_change_us : until_us;
    }
}

static void tell_driver(void *context, const ws_event *event)
{
    (void)context;
    if (event->kind == WS_EVENT_WEED)
        printf("weed at %.0f, %.0f mm: %s\n", event->ground_mm.x, event->ground_mm.y,
               event->weed.treated ? "sprayed" : "not sprayed");
    for (int reason = 0; event->kind == WS_EVENT_HOLD && reason < WS_HOLD_COUNT; reason++)
        if (event->holds >> reason & 1)
            printf("holding fire: %s\n", ws_hold_text((ws_hold)reason));
}

static ws_status feed(sprayer *s, ws_control_input input, ws_error *err)
{
    const ws_status status = ws_controller_feed(s->controller, &input, err);
    if (status == WS_OK)
        ws_recorder_add_input(s->recorder, &input);
    return status;
}

/* Goes on to the first pose at or after now, so that the frame of now lies between two. */
static ws_status feed_poses(sprayer *s, ws_error *err)
{
    ws_status status = WS_OK;
    char line[256];
    while (status == WS_OK && s->poses && s->pose_us < s->now_us && fgets(line, sizeof line, s->poses)) {
        double numbers[4];
        char *at = line, *end = NULL;
        for (int i = 0; i < 4; i++, at = end) {
            numbers[i] = strtod(at, &end);
            if (end == at)
                numbers[i] = NAN; /* which the controller refuses */
        }
        s->pose_us = numbers[0] > -1e9 && numbers[0] < 1e9 ? (int64_t)(numbers[0] * 1e6) : INT64_MAX;
        const ws_pose pose = {.x_mm = numbers[1], .y_mm = numbers[2], .turn_rad = numbers[3]};
        status = feed(s, (ws_control_input){.kind = WS_INPUT_POSE, .time_us = s->pose_us, .pose = pose}, err);
    }
    return status;
}

static ws_status spray(sprayer *s, ws_error *err)
{
    const int width = s->machine.cameras[0].width_px, height = s->machine.cameras[0].height_px;
    const size_t frame_bytes = ws_frame_packed_bytes(WS_PIXEL_RGB, width, height);
    uint8_t *pixels = malloc(frame_bytes);
    if (!pixels) {
        *err = (ws_error){WS_ERR_MEMORY, "out of memory"};
        return err->status;
    }
    const ws_frame frame = ws_frame_packed(WS_PIXEL_RGB, width, height, pixels);
    ws_status status = feed(s, (ws_control_input){.kind = WS_INPUT_ARM, .armed = true}, err);
    for (int64_t count = 0; status == WS_OK && fread(pixels, frame_bytes, 1, stdin) == 1; count++) {
        follow_plan(s, (int64_t)((double)count * 1e6 / s->machine.cameras[0].frames_per_s));
        status = feed_poses(s, err);
        if (status == WS_OK)
            status = feed(
                s, (ws_control_input){.kind = WS_INPUT_FRAME, .time_us = s->now_us, .frame.colour = frame},
                err);
        ws_controller_plan(s->controller, s->now_us, &s->plan);
        ws_recorder_add_plan(s->recorder, s->now_us, &s->plan);
    }
    free(pixels);
    set_valves(s, (const bool[WS_MAX_TOOLS]){false});
    ws_controller_finish(s->controller, s->now_us);

    ws_controller_status end;
    ws_controller_describe(s->controller, &end);
    printf("Weedsight %s sprayed %llu of %llu weeds over %.2f m\n", ws_version(),
           (unsigned long long)end.summary.weeds_treated, (unsigned long long)end.summary.weeds,
           end.summary.distance_m);
    return status;
}

static ws_status run(sprayer *s, const ws_machine_file *file, const char *record, ws_error *err)
{
    s->machine = ws_machine_describe(ws_machine_of(file));
    if (s->machine.camera_count != 1 || s->machine.takes_poses != (s->poses != NULL)) {
        *err =
            (ws_error){WS_ERR_ARGUMENT, "the machine needs one camera; --poses goes with 'odometry = poses'"};
        return err->status;
    }
    const ws_controller_options options = {.events.take = tell_driver};
    ws_status status = ws_controller_create(ws_machine_of(file), &options, &s->controller, err);
    if (status == WS_OK && record)
        status = ws_recorder_start(file, record, 0, &s->recorder, err);
    if (status == WS_OK)
        status = spray(s, err);
    const ws_status recorded = ws_recorder_finish(s->recorder, s->now_us, status == WS_OK ? err : NULL);
    ws_controller_free(s->controller);
    return status == WS_OK ? recorded : status;
}

int main(int argc, char **argv)
{
    const char *poses = NULL, *record = NULL;
    bool understood = argc % 2 == 0;
    for (int i = 2; understood && i < argc; i += 2)
        if (strcmp(argv[i], "--poses") == 0)
            poses = argv[i + 1];
        else if (strcmp(argv[i], "--record") == 0)
            record = argv[i + 1];
        else
            understood = false;
    if (!understood) {
        fputs("usage: sprayer MACHINE.ini [--poses FILE] [--record FOLDER] < FRAMES\n", stderr);
        return 2;
    }
    sprayer s = {.pose_us = INT64_MIN, .poses = poses ? fopen(poses, "r") : NULL};
    if (poses && !s.poses) {
        perror(poses);
        return 1;
    }

    ws_error err;
    ws_machine_file *file = NULL;
    ws_status status = ws_machine_file_read(argv[1], &file, &err);
    if (status == WS_OK)
        status = run(&s, file, record, &err);
    if (status != WS_OK)
        fprintf(stderr, "%s\n", err.message);

    ws_machine_file_free(file);
    if (s.poses)
        fclose(s.poses);
    return status == WS_OK ? 0 : 1;
}
