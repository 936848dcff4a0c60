/* The default model, as read-only data in the library. The build names the file. */
__asm__(".pushsection .rodata\n"
        ".global ws_builtin_model, ws_builtin_model_bytes\n"
        ".hidden ws_builtin_model, ws_builtin_model_bytes\n"
        ".balign 4\n"
        "ws_builtin_model_bytes: .4byte 1f - ws_builtin_model\n"
        "ws_builtin_model: .incbin \"" WS_BUILTIN_MODEL "\"\n"
        "1:\n"
        ".popsection\n");
