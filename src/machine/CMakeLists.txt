weedsight_add_sources(config safety log run controls calibration setup)

set(examples ${PROJECT_SOURCE_DIR}/examples)
set_source_files_properties(
  setup/layouts.c TARGET_DIRECTORY libweedsight PROPERTIES COMPILE_DEFINITIONS WS_EXAMPLES="${examples}"
  OBJECT_DEPENDS "${examples}/owl.ini;${examples}/relay-board.ini;${examples}/weeder.ini")
