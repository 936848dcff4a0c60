weedsight_add_sources(plants model segment detect load weigh dose overlay explain timing)

set(builtin_model ${PROJECT_SOURCE_DIR}/models/field.onnx)
set_source_files_properties(load/builtin.c TARGET_DIRECTORY libweedsight PROPERTIES
                            COMPILE_DEFINITIONS WS_BUILTIN_MODEL="${builtin_model}"
                            OBJECT_DEPENDS ${builtin_model})

include(GNUInstallDirs)
file(RELATIVE_PATH shipped_models ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/weedsight/models)
set_source_files_properties(load/load.c TARGET_DIRECTORY libweedsight PROPERTIES
                            COMPILE_DEFINITIONS WS_SHIPPED_MODELS="${shipped_models}")
