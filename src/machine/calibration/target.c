#include "machine/calibration/target.h"

#include "base/file.h"

#define POINTS_PER_MM (72 / 25.4)

enum { USUAL_PITCH_MM = 24, OBJECTS = 6 };

static const struct {
    double width_mm, height_mm;
    int pitch_mm;
} papers[] = {[WS_PAPER_A4] = {297, 210, USUAL_PITCH_MM},
              [WS_PAPER_LETTER] = {279.4, 215.9, USUAL_PITCH_MM},
              [WS_PAPER_A3] = {420, 297, 34},
              [WS_PAPER_TABLOID] = {431.8, 279.4, 32},
              [WS_PAPER_A2] = {594, 420, 48}};

int ws_target_ruler_mm(ws_paper paper)
{
    return WS_RULER_PITCHES * papers[paper].pitch_mm;
}

static void draw_line(FILE *out, double x0, double y0, double x1, double y1)
{
    fprintf(out, "%.4f %.4f m %.4f %.4f l S\n", x0, y0, x1, y1);
}

/* A line of no length with round ends is an exact disc, but not every printer draws it. So: four arcs. */
static void draw_dot(FILE *out, double x, double y, double radius)
{
    double dx = radius, dy = 0;
    const double handle = 0.5523;
    fprintf(out, "%.4f %.4f m\n", x + dx, y);
    for (int quarter = 0; quarter < 4; quarter++) {
        fprintf(out, "%.4f %.4f %.4f %.4f %.4f %.4f c\n", x + dx - handle * dy, y + dy + handle * dx,
                x - dy + handle * dx, y + dx + handle * dy, x - dy, y + dx);
        const double turned = -dy;
        dy = dx;
        dx = turned;
    }
    fputs("f\n", out);
}

static void draw_ruler(FILE *out, int pitch_mm)
{
    const double left = -WS_TARGET_REACH_X, y = -WS_TARGET_REACH_Y - 0.6;
    const int length_mm = WS_RULER_PITCHES * pitch_mm;
    draw_line(out, left, y, -left, y);
    for (int mm = 0; mm <= length_mm; mm += 10) {
        const double x = left + (double)mm / pitch_mm;
        draw_line(out, x, y, x, y - (mm == 0 || mm == length_mm ? 0.2 : 0.1));
    }
    fprintf(out,
            "BT /F 0.14 Tf %g %g Td (Printed at its true size, this ruler is %d mm long, with a mark every "
            "10 mm. Measure it, and give its length as --ruler.) Tj ET\n",
            left, y - 0.38, length_mm);
}

/* In pitches, from the middle of the page. */
static void draw_page(FILE *out, ws_paper paper)
{
    const double scale = papers[paper].pitch_mm * POINTS_PER_MM;
    fprintf(out, "%.5f 0 0 %.5f %.4f %.4f cm 0.012 w\n", scale, scale,
            papers[paper].width_mm / 2 * POINTS_PER_MM, papers[paper].height_mm / 2 * POINTS_PER_MM);
    for (int y = -WS_TARGET_REACH_Y; y <= WS_TARGET_REACH_Y; y++)
        for (int x = -WS_TARGET_REACH_X; x <= WS_TARGET_REACH_X; x++)
            draw_dot(out, x, y, ws_target_radius(x, y));
    draw_ruler(out, papers[paper].pitch_mm);
    fprintf(out,
            "BT /F 0.14 Tf %d %g Td (Weedsight calibration target 1. Print it at 100%% on matt paper, and "
            "glue it to a flat board. Measure offsets to the white cross.) Tj ET\n1 G\n",
            -WS_TARGET_REACH_X, WS_TARGET_REACH_Y + 0.7);
    draw_line(out, -0.15, 0, 0.15, 0);
    draw_line(out, 0, -0.15, 0, 0.15);
}

typedef struct document {
    FILE *out;
    long starts[OBJECTS];
    int count;
} document;

static FILE *next_object(document *d)
{
    fputs(d->count > 0 ? "\nendobj\n" : "", d->out);
    d->starts[d->count++] = ftell(d->out);
    fprintf(d->out, "%d 0 obj\n", d->count);
    return d->out;
}

ws_status ws_target_write(const char *path, ws_paper paper, ws_error *err)
{
    ws_file file;
    WS_TRY(ws_file_begin(&file, path, err));
    FILE *out = file.stream;
    document d = {.out = out};
    fputs("%PDF-1.6\n", out);
    fputs("<</Type/Catalog/Pages 2 0 R/ViewerPreferences<</PrintScaling/None>>>>", next_object(&d));
    fputs("<</Type/Pages/Kids[3 0 R]/Count 1>>", next_object(&d));
    fprintf(
        next_object(&d),
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 %.3f %.3f]/Resources<</Font<</F 4 0 R>>>>/Contents 5 0 R>>",
        papers[paper].width_mm * POINTS_PER_MM, papers[paper].height_mm * POINTS_PER_MM);
    fputs("<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>", next_object(&d));
    fputs("<</Length 6 0 R>>\nstream\n", next_object(&d));
    const long start = ftell(out);
    draw_page(out, paper);
    const long length = ftell(out) - start;
    fputs("\nendstream", out);
    fprintf(next_object(&d), "%ld\nendobj\n", length);
    const long table = ftell(out);
    fprintf(out, "xref\n0 %d\n0000000000 65535 f \n", OBJECTS + 1);
    for (int i = 0; i < OBJECTS; i++)
        fprintf(out, "%010ld 00000 n \n", d.starts[i]);
    fprintf(out, "trailer\n<</Size %d/Root 1 0 R>>\nstartxref\n%ld\n%%%%EOF\n", OBJECTS + 1, table);
    return ws_file_commit(&file, WS_FILE_REMAKEABLE, err);
}
