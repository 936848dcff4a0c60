weedsight_add_sources()

pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET GLOBAL libprotobuf-c)
find_program(PROTOC protoc REQUIRED)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/onnx.pb-c)
add_custom_command(OUTPUT ${generated}.c ${generated}.h DEPENDS onnx.proto
                   COMMAND ${PROTOC} -I${CMAKE_CURRENT_SOURCE_DIR} --c_out=. onnx.proto)
add_custom_target(onnx_schema DEPENDS ${generated}.c)
add_dependencies(libweedsight onnx_schema)
target_sources(libweedsight PRIVATE ${generated}.c)
target_include_directories(libweedsight SYSTEM PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>)
target_link_libraries(libweedsight PRIVATE PkgConfig::PROTOBUF_C)

set(functions ${CMAKE_CURRENT_BINARY_DIR}/onnx_functions.bin)
add_custom_command(OUTPUT ${functions} DEPENDS onnx.proto onnx_functions.txtpb WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
                   COMMAND ${PROTOC} --encode=ws.Model onnx.proto < onnx_functions.txtpb > ${functions})
add_custom_target(onnx_functions DEPENDS ${functions})
add_dependencies(libweedsight onnx_functions)
set_source_files_properties(onnx_functions.c TARGET_DIRECTORY libweedsight PROPERTIES
                            COMPILE_DEFINITIONS WS_ONNX_FUNCTIONS="${functions}" OBJECT_DEPENDS ${functions})
