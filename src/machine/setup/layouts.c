#include "machine/setup/layouts.h"

#define EMBED(name, file)                                                                                    \
    __asm__(".pushsection .rodata\n.global " #name "\n.hidden " #name "\n" #name ":\n"                       \
            ".incbin \"" WS_EXAMPLES "/" file "\"\n.byte 0\n.popsection\n");                                 \
    extern const char(name)[]

EMBED(ws_owl_example, "owl.ini");
EMBED(ws_relay_board_example, "relay-board.ini");
EMBED(ws_weeder_example, "weeder.ini");

const ws_machine_layout ws_machine_layouts[] = {
    {"owl", "OpenWeedLocator", ws_owl_example, .more_text = ""},
    {"owl-one-switch", "OpenWeedLocator with one switch (pin 36), and lamps on pins 38 and 40",
     ws_owl_example, "\n[switches]\nspray = pin 36\n", true},
    {"owl-switches", "OpenWeedLocator with switches on pins 35, 32 and 33, and lamps on 38 and 40",
     ws_owl_example, "\n[switches]\nspray = pin 35\nlow_sensitivity = pin 32\nsave_frames = pin 33\n", true},
    {"relay-board", "A relay board of my own", ws_relay_board_example, .more_text = ""},
    {"weeder", "20 narrow nozzles on two expanders, with a wheel and an emergency stop", ws_weeder_example,
     .more_text = ""},
    {0}};
