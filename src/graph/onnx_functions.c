/* onnx_functions.txtpb in ONNX's encoding, as read-only data. The build makes that file, and names it. */
__asm__(".pushsection .rodata\n"
        ".global ws_onnx_functions, ws_onnx_functions_end\n"
        ".hidden ws_onnx_functions, ws_onnx_functions_end\n"
        "ws_onnx_functions: .incbin \"" WS_ONNX_FUNCTIONS "\"\n"
        "ws_onnx_functions_end:\n"
        ".popsection\n");
