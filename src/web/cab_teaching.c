#include "web/cab_teaching.h"

#include "base/json.h"
#include "machine/log/teaching_frames.h"

enum { LEAST_FRAMES = WS_TEACHING_FRAMES / 3 };

json_t *ws_cab_teaching_json(const ws_cab_teaching *teaching, const ws_rig_status *now)
{
    if (!teaching)
        return json_null();
    return json_pack("{si si si sb so}", "frames", now->teaching_frames, "least_frames", LEAST_FRAMES,
                     "most_frames", WS_TEACHING_FRAMES, "lesson_waits", teaching->lesson_waits, "news",
                     ws_json_text(teaching->news));
}

ws_status ws_cab_teaching_ask(ws_cab_teaching *teaching, ws_rig *rig, const ws_http_request *request,
                              ws_error *err)
{
    json_auto_t *command = NULL;
    WS_TRY(ws_http_read_json(request, &command, err));
    const bool goes_on = json_is_true(json_object_get(command, "go_on"));
    ws_rig_status now;
    ws_rig_describe(rig, &now);
    if (!teaching)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "only a machine that segments a named crop can be taught here");
    if (now.safety.state == WS_ARMED)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "stop the machine first");
    if (goes_on && !teaching->lesson_waits)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "there is no lesson to go on with");
    if (!goes_on && now.teaching_frames < LEAST_FRAMES)
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "it has %d pictures of this field and needs %d; drive on along the crop",
                       now.teaching_frames, LEAST_FRAMES);
    teaching->wish = goes_on ? WS_WISH_LAST_LESSON : WS_WISH_NEW_LESSON;
    ws_safety_quit(ws_rig_safety(rig));
    return WS_OK;
}
