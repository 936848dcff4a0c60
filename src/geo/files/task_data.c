/* Version 3 of ISO 11783-10, which old and new terminals read, with a grid of type 2: a 32-bit value for each
 * cell, row by row from the south-west. */
#include <string.h>

#include <weedsight/version.h>

#include "base/c_locale.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "geo/files/prescription.h"

/* In the data dictionary of ISO 11783-11. The first counts hundredths of a mm³ to the m². */
enum { VOLUME_PER_AREA = 1, WORK_STATE = 289, STEPS_IN_L_PER_HA = 10000 };
enum { NAME_CHARACTERS = 32 };

static int32_t value_when_on(const ws_prescription *p)
{
    return p->l_per_ha > 0 ? (int32_t)lround(p->l_per_ha * STEPS_IN_L_PER_HA) : 1;
}

static void put_name(FILE *out, const char *before, const char *name, const char *after)
{
    char text[WS_TEXT_BYTES];
    int characters = 0;
    fputs(before, out);
    for (const char *c = ws_text_printable(name, text, sizeof text); *c; c++) {
        characters += (*c & 0xC0) != 0x80;
        if (characters <= NAME_CHARACTERS)
            fprintf(out, strchr("<>&\"'", *c) ? "&#%d;" : "%c", *c);
    }
    fputs(after, out);
}

/* Zone 0 is off, and holds outside the grid and without a position. Zone 1 says what the grid's values are.
 */
static void put_task(FILE *out, const ws_prescription *p)
{
    const ws_spray_grid *grid = p->grid;
    const bool in_litres = p->l_per_ha > 0;
    put_name(out, "  <TSK A=\"TSK1\" B=\"", p->field,
             "\" C=\"CTR1\" D=\"FRM1\" E=\"PFD1\" G=\"1\" H=\"0\" I=\"0\" J=\"0\">\n");
    for (int zone = 0; zone < 2; zone++)
        fprintf(out, "    <TZN A=\"%d\" B=\"%s\"><PDV A=\"%04X\" B=\"0\"%s%s/></TZN>\n", zone,
                zone ? "Weed map" : "Off", in_litres ? VOLUME_PER_AREA : WORK_STATE,
                p->product ? " C=\"PDT1\"" : "", in_litres ? " E=\"VPN1\"" : "");
    fprintf(out,
            "    <GRD A=\"%.9f\" B=\"%.9f\" C=\"%.13f\" D=\"%.13f\" E=\"%d\" F=\"%d\" G=\"" WS_TASK_GRID
            "\" H=\"%d\" I=\"2\" J=\"1\"/>\n  </TSK>\n",
            grid->south_west.y, remainder(grid->south_west.x, 360), grid->step.y, grid->step.x, grid->columns,
            grid->rows, 4 * grid->columns * grid->rows);
}

static ws_status write_task(const char *path, const ws_prescription *p, ws_error *err)
{
    WS_IN_C_LOCALE;
    ws_file file;
    WS_TRY(ws_file_begin(&file, path, err));
    FILE *out = file.stream;
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
          "<ISO11783_TaskData VersionMajor=\"3\" VersionMinor=\"3\" "
          "ManagementSoftwareManufacturer=\"Weedsight\" "
          "ManagementSoftwareVersion=\"" WS_VERSION "\" DataTransferOrigin=\"1\">\n"
          "  <CTR A=\"CTR1\" B=\"Weedsight\"/>\n  <FRM A=\"FRM1\" B=\"Weedsight\" I=\"CTR1\"/>\n",
          out);
    put_name(out, "  <PFD A=\"PFD1\" C=\"", p->field, "\"");
    fprintf(out, " D=\"%.0f\" E=\"CTR1\" F=\"FRM1\"/>\n", ceil(p->field_m2));
    if (p->product)
        put_name(out, "  <PDT A=\"PDT1\" B=\"", p->product, "\"/>\n");
    put_task(out, p);
    if (p->l_per_ha > 0)
        fputs("  <VPN A=\"VPN1\" B=\"0\" C=\"0.0001\" D=\"2\" E=\"L/ha\"/>\n", out);
    fputs("</ISO11783_TaskData>\n", out);
    return ws_file_commit(&file, WS_FILE_REMAKEABLE, err);
}

ws_status ws_task_data_write(const char *folder, const ws_prescription *prescription, ws_error *err)
{
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the grid's values are little-endian");
    const ws_spray_grid *grid = prescription->grid;
    WS_TRY(ws_make_folder(folder, err));
    ws_file file;
    WS_TRY(ws_file_begin(&file, ws_path_join(folder, WS_TASK_GRID ".BIN").text, err));
    for (int i = 0; i < grid->columns * grid->rows; i++) {
        const int32_t value = grid->cells[i].zone == WS_ZONE_SPRAY ? value_when_on(prescription) : 0;
        fwrite(&value, sizeof value, 1, file.stream);
    }
    WS_TRY(ws_file_commit(&file, WS_FILE_REMAKEABLE, err));
    return write_task(ws_path_join(folder, WS_TASK_FILE).text, prescription, err);
}
