#include "base/progress.h"

#include <stdarg.h>
#include <stdio.h>

void ws_progress_show(const ws_progress *progress, double fraction, const char *format, ...)
{
    if (!progress || !progress->show)
        return;
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    progress->show(fraction, text);
}

void ws_progress_note(const ws_progress *progress, const char *format, ...)
{
    if (!progress || !progress->note)
        return;
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    progress->note(text);
}

bool ws_progress_stopped(const ws_progress *progress)
{
    return progress && progress->stop && *progress->stop;
}
