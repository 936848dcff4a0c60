/* libheif is loaded when the first file needs it, since it brings several video codecs with it. */
#include "image/heif.h"

#include <stdlib.h>
#include <string.h>

#include <libheif/heif.h>

#include "base/library.h"
#include "base/memory.h"
#include "base/num.h"
#include "base/thread.h"
#include "image/colour.h"

/* clang-format off */
#define FUNCTIONS(X) \
    X(heif_context_alloc) X(heif_context_free) X(heif_context_get_primary_image_handle) \
    X(heif_context_read_from_memory_without_copy) X(heif_context_set_max_decoding_threads) X(heif_decode_image) \
    X(heif_image_get_height) X(heif_image_get_nclx_color_profile) X(heif_image_get_plane_readonly) \
    X(heif_image_get_width) X(heif_image_handle_get_height) X(heif_image_handle_get_nclx_color_profile) \
    X(heif_image_handle_get_raw_color_profile) X(heif_image_handle_get_raw_color_profile_size) \
    X(heif_image_handle_get_width) X(heif_image_handle_has_alpha_channel) X(heif_image_handle_release) \
    X(heif_image_release) X(heif_init) X(heif_nclx_color_profile_free)
/* clang-format on */

#define POINTER(name) __typeof__(name) *(name);
static struct {
    FUNCTIONS(POINTER)
} heif;

static ws_status load(ws_error *err)
{
#define ENTRY(name) {#name, &heif.name},
    static const ws_library_function functions[] = {FUNCTIONS(ENTRY)};
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool loaded;
    WS_LOCKED(&lock);
    if (loaded)
        return WS_OK;
    if (!ws_library_bind("libheif.so.1", functions, WS_COUNT(functions)))
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "HEIC and AVIF need libheif, which cannot be loaded (%s); install libheif1",
                       dlerror());
    heif.heif_init(NULL);
    loaded = true;
    return WS_OK;
}

typedef struct heif_photo {
    struct heif_context *file;
    struct heif_image_handle *handle;
    struct heif_image *decoded;
} heif_photo;

static void close_photo(heif_photo *photo)
{
    if (photo->decoded)
        heif.heif_image_release(photo->decoded);
    if (photo->handle)
        heif.heif_image_handle_release(photo->handle);
    if (photo->file)
        heif.heif_context_free(photo->file);
}

static ws_status check(struct heif_error result, ws_error *err)
{
    if (result.code == heif_error_Ok)
        return WS_OK;
    if (result.code == heif_error_Unsupported_feature || result.code == heif_error_Memory_allocation_error)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "libheif cannot read it (%s); export the photo as JPEG",
                       result.message);
    return WS_FAIL(err, WS_ERR_FORMAT, "the HEIC or AVIF file is truncated or damaged (%s)", result.message);
}

static ws_status make_srgb(const heif_photo *photo, ws_image *image, ws_error *err)
{
    const size_t size = heif.heif_image_handle_get_raw_color_profile_size(photo->handle);
    if (size > 0) {
        WS_SCOPED_MEMORY void *profile = WS_TRY_ALLOC(malloc(size), err);
        WS_TRY(check(heif.heif_image_handle_get_raw_color_profile(photo->handle, profile), err));
        return ws_image_apply_profile(image, profile, size, err);
    }
    struct heif_color_profile_nclx *named = NULL;
    if (heif.heif_image_handle_get_nclx_color_profile(photo->handle, &named).code != heif_error_Ok &&
        heif.heif_image_get_nclx_color_profile(photo->decoded, &named).code != heif_error_Ok)
        return WS_OK;
    const ws_colour_code code = {(int)named->color_primaries, (int)named->transfer_characteristics};
    heif.heif_nclx_color_profile_free(named);
    WS_SCOPED(ws_colour_map_free) ws_colour_map map = {0};
    return ws_colour_code_needs_mapping(code)
               ? ws_colour_map_run(&map, code, image->pixels, image->frame.width, image->frame.height,
                                   image->frame.strides[0], err)
               : WS_OK;
}

ws_status ws_heif_decode(const uint8_t *data, size_t size, ws_image *image, ws_error *err)
{
    WS_TRY(load(err));
    WS_SCOPED(close_photo) heif_photo photo = {0};
    photo.file = WS_TRY_ALLOC(heif.heif_context_alloc(), err);
    heif.heif_context_set_max_decoding_threads(photo.file, 0); /* pictures already have a thread each */
    WS_TRY(check(heif.heif_context_read_from_memory_without_copy(photo.file, data, size, NULL), err));
    WS_TRY(check(heif.heif_context_get_primary_image_handle(photo.file, &photo.handle), err));
    WS_TRY(ws_size_check(heif.heif_image_handle_get_width(photo.handle),
                         heif.heif_image_handle_get_height(photo.handle), err));
    WS_TRY(check(heif.heif_decode_image(photo.handle, &photo.decoded, heif_colorspace_RGB,
                                        heif_chroma_interleaved_RGBA, NULL),
                 err));
    int stride = 0;
    ws_frame frame = {
        .format = WS_PIXEL_RGBX,
        .width = heif.heif_image_get_width(photo.decoded, heif_channel_interleaved),
        .height = heif.heif_image_get_height(photo.decoded, heif_channel_interleaved),
        .planes = {heif.heif_image_get_plane_readonly(photo.decoded, heif_channel_interleaved, &stride)}};
    frame.strides[0] = (size_t)stride;
    WS_TRY(ws_frame_check(&frame, err));
    WS_TRY(ws_image_copy(&frame, image, err));
    image->has_alpha = heif.heif_image_handle_has_alpha_channel(photo.handle);
    return make_srgb(&photo, image, err);
}
