#include "image/colour.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include <lcms2.h>

enum { PRIMARIES_BT2020 = 9, PRIMARIES_P3 = 12, TRANSFER_PQ = 16, TRANSFER_HLG = 18 };

/* Closes `source`. NULL if that is NULL, or of no use. */
static cmsHTRANSFORM transform_to_srgb(cmsHPROFILE source, cmsUInt32Number layout)
{
    if (!source)
        return NULL;
    cmsHPROFILE srgb = cmsCreate_sRGBProfile();
    cmsHTRANSFORM transform =
        srgb ? cmsCreateTransform(source, layout, srgb, TYPE_RGBA_8, INTENT_RELATIVE_COLORIMETRIC,
                                  cmsFLAGS_BLACKPOINTCOMPENSATION)
             : NULL;
    if (srgb)
        cmsCloseProfile(srgb);
    cmsCloseProfile(source);
    return transform;
}

static cmsHPROFILE open_unless_srgb(const void *bytes, size_t size)
{
    cmsHPROFILE profile = size > 0 ? cmsOpenProfileFromMem(bytes, (cmsUInt32Number)size) : NULL;
    char name[64] = "";
    if (profile)
        cmsGetProfileInfoASCII(profile, cmsInfoDescription, "en", "US", name, sizeof name);
    if (strncmp(name, "sRGB IEC", 8) != 0 && strcmp(name, "sRGB") != 0 && strcmp(name, "sRGB built-in") != 0)
        return profile;
    cmsCloseProfile(profile);
    return NULL;
}

static ws_status convert(ws_image *image, const void *profile, size_t size, cmsUInt32Number layout,
                         bool *done, ws_error *err)
{
    errno = 0;
    cmsHTRANSFORM transform = transform_to_srgb(open_unless_srgb(profile, size), layout);
    *done = transform != NULL;
    if (!transform)
        return errno == ENOMEM ? WS_FAIL_MEMORY(err) : WS_OK;
    cmsDoTransform(transform, image->pixels, image->pixels,
                   (cmsUInt32Number)(image->frame.width * image->frame.height));
    cmsDeleteTransform(transform);
    return WS_OK;
}

ws_status ws_image_apply_profile(ws_image *image, const void *profile, size_t size, ws_error *err)
{
    return convert(image, profile, size, TYPE_RGBA_8, &(bool){false}, err);
}

ws_status ws_image_apply_inks(ws_image *image, bool inverted, const void *profile, size_t size, ws_error *err)
{
    bool done = false;
    WS_TRY(convert(image, profile, size, inverted ? TYPE_CMYK_8_REV : TYPE_CMYK_8, &done, err));
    const int flip = inverted ? 0 : 255;
    const uint8_t *end = ws_image_row(image, image->frame.height);
    for (uint8_t *pixel = image->pixels; !done && pixel < end; pixel += 4)
        for (int c = 0; c < 3; c++)
            pixel[c] = (uint8_t)(((pixel[c] ^ flip) * (pixel[3] ^ flip) + 127) / 255);
    return WS_OK;
}

bool ws_colour_code_needs_mapping(ws_colour_code code)
{
    return code.primaries == PRIMARIES_BT2020 || code.primaries == PRIMARIES_P3 ||
           code.transfer == TRANSFER_PQ || code.transfer == TRANSFER_HLG;
}

float ws_srgb_of_light(float light)
{
    return light <= 0.0031308F ? 12.92F * light : 1.055F * powf(light, 1 / 2.4F) - 0.055F;
}

/* The light of a signal from 0 to 1, where diffuse white is 1. The HDR curves are those of BT.2100, and
 * BT.2408 puts that white at 203 cd/m2. */
static double light_of(int transfer, double signal)
{
    if (transfer == TRANSFER_PQ) {
        const double root = pow(signal, 1 / 78.84375);
        return 10000 / 203.0 * pow(fmax(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root), 16384 / 2610.0);
    }
    if (transfer == TRANSFER_HLG) {
        const double scene =
            signal <= 0.5 ? signal * signal / 3 : (exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12;
        return 1000 / 203.0 * pow(scene, 1.2);
    }
    return signal <= 0.04045 ? signal / 12.92 : pow((signal + 0.055) / 1.055, 2.4);
}

/* Soil and leaves keep their light, and highlights fade into white. */
static double fit_highlights(double light)
{
    const double knee = 0.75;
    return light <= knee ? light : 1 - (1 - knee) * exp((knee - light) / (1 - knee));
}

static cmsHPROFILE profile_of(ws_colour_code code)
{
    static const cmsCIExyYTRIPLE bt709 = {{0.64, 0.33, 1}, {0.3, 0.6, 1}, {0.15, 0.06, 1}},
                                 bt2020 = {{0.708, 0.292, 1}, {0.17, 0.797, 1}, {0.131, 0.046, 1}},
                                 p3 = {{0.68, 0.32, 1}, {0.265, 0.69, 1}, {0.15, 0.06, 1}};
    const bool hdr = code.transfer == TRANSFER_PQ || code.transfer == TRANSFER_HLG;
    uint16_t lights[256];
    for (int i = 0; i < 256; i++) {
        const double light = light_of(code.transfer, i / 255.0);
        lights[i] = (uint16_t)lrint(UINT16_MAX * (hdr ? fit_highlights(light) : light));
    }
    cmsToneCurve *curve = cmsBuildTabulatedToneCurve16(NULL, 256, lights);
    if (!curve)
        return NULL;
    cmsHPROFILE profile = cmsCreateRGBProfile(&(cmsCIExyY){0.3127, 0.329, 1},
                                              code.primaries == PRIMARIES_BT2020 ? &bt2020
                                              : code.primaries == PRIMARIES_P3   ? &p3
                                                                                 : &bt709,
                                              (cmsToneCurve *[]){curve, curve, curve});
    cmsFreeToneCurve(curve);
    return profile;
}

ws_status ws_colour_map_run(ws_colour_map *map, ws_colour_code code, uint8_t *pixels, int width, int height,
                            size_t stride, ws_error *err)
{
    if (!map->transform || map->code.primaries != code.primaries || map->code.transfer != code.transfer) {
        ws_colour_map_free(map);
        *map = (ws_colour_map){code, transform_to_srgb(profile_of(code), TYPE_RGBA_8)};
        if (!map->transform)
            return WS_FAIL_MEMORY(err);
    }
    for (uint8_t *row = pixels; row < pixels + (size_t)height * stride; row += stride)
        cmsDoTransform(map->transform, row, row, (cmsUInt32Number)width);
    return WS_OK;
}

void ws_colour_map_free(ws_colour_map *map)
{
    if (map->transform)
        cmsDeleteTransform(map->transform);
    *map = (ws_colour_map){0};
}
