/* Prints how much of each picture is crop and how much is weed.
 *
 *     cover [-m MODEL] IMAGE...
 */
#include <stdio.h>
#include <string.h>

#include <weedsight/segment.h>

static ws_status print_cover(ws_segmenter *segmenter, const char *path, ws_error *err)
{
    /* A camera's pixels go through ws_frame_packed and ws_segment_frame instead. */
    ws_segmentation found;
    const ws_status status = ws_segment_file(segmenter, path, &found, err);
    if (status != WS_OK)
        return status;
    const ws_class middle = found.classes[found.height / 2 * found.width + found.width / 2];
    printf("%s: %.1f%% crop, %.1f%% weed, %s in the middle\n", path, found.cover.crop, found.cover.weed,
           ws_class_name(middle));
    return WS_OK;
}

int main(int argc, char **argv)
{
    const bool own_model = argc > 2 && strcmp(argv[1], "-m") == 0;
    const int first = own_model ? 3 : 1;
    if (first >= argc) {
        fputs("usage: cover [-m MODEL] IMAGE...\n", stderr);
        return 2;
    }

    ws_error err;
    ws_model *model = NULL;
    ws_segmenter *segmenter = NULL;
    ws_status status = ws_model_load(own_model ? argv[2] : NULL, &model, &err);
    if (status == WS_OK) {
        printf("The model knows: %s\n", ws_model_describe(model)->crops);
        status = ws_segmenter_create(model, NULL, &segmenter, &err);
    }
    for (int i = first; i < argc && status == WS_OK; i++)
        status = print_cover(segmenter, argv[i], &err);
    if (status != WS_OK)
        fprintf(stderr, "%s\n", err.message);

    ws_segmenter_free(segmenter);
    ws_model_free(model);
    return status == WS_OK ? 0 : 1;
}
