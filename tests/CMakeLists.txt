# Each FOLDER/[SUBFOLDER/]test_NAME.c is one cmocka program, called FOLDER_NAME. Helpers are in support/.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(test_support PUBLIC libweedsight PkgConfig::CMOCKA PkgConfig::JANSSON
                      $<TARGET_PROPERTY:libweedsight,LINK_LIBRARIES>)
target_compile_definitions(test_support PRIVATE WS_BUILD_FOLDER="${PROJECT_BINARY_DIR}")
target_compile_definitions(test_support PRIVATE WS_TESTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")

file(GLOB_RECURSE programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.c)
# A sanitizer owns malloc, and reserves more memory than any cap allows.
if(WEEDSIGHT_SANITIZE)
  list(FILTER programs EXCLUDE REGEX "^faults/")
endif()
foreach(source IN LISTS programs)
  string(REGEX REPLACE "^([^/]*)/.*test_(.*)\\.c" "\\1_\\2" name ${source})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  if(name MATCHES "^cli_")
    add_dependencies(${name} weedsight cover)
  endif()
  add_test(NAME ${name} COMMAND ${name})
endforeach()

add_dependencies(examples_sprayer weedsight sprayer)
add_dependencies(stored_files weedsight)

# faults_writes holds the program itself, whose main() becomes __real_main().
if(TARGET faults_writes)
  target_sources(faults_writes PRIVATE faults/allocations.c faults/disk.c faults/snapshot.c faults/sweep.c faults/trial.c
                 $<TARGET_OBJECTS:weedsight>)
  target_link_libraries(faults_writes PRIVATE -Wl,--wrap=main ${CMAKE_DL_LIBS})
  add_dependencies(faults_writes weedsight)
endif()

set(comma_locale ${CMAKE_CURRENT_BINARY_DIR}/tr_TR.ISO-8859-9)
add_custom_command(OUTPUT ${comma_locale}/LC_NUMERIC COMMAND localedef -i tr_TR -f ISO-8859-9 ${comma_locale})
target_sources(base_locale PRIVATE ${comma_locale}/LC_NUMERIC)
target_compile_definitions(base_locale PRIVATE LOCALE_FOLDER="${CMAKE_CURRENT_BINARY_DIR}"
                           EXAMPLES="${PROJECT_SOURCE_DIR}/examples")

add_library(field_rig OBJECT control/field_rig.c)
target_link_libraries(field_rig PUBLIC test_support)
foreach(name controller poses travel watch)
  target_link_libraries(control_${name} PRIVATE field_rig)
endforeach()

file(GLOB kernel_checks CONFIGURE_DEPENDS kernels/check_*.c)
target_sources(kernels_levels PRIVATE kernels/trial.c ${kernel_checks})

foreach(helper trace_training write_resnet_unet)
  add_executable(${helper} oracle/${helper}.c)
  target_link_libraries(${helper} PRIVATE test_support)
endforeach()

# Stands in for the kernel's clock, GPIO and V4L2 devices: linked into some tests, and preloaded into the program.
add_library(fake_kernel SHARED device/fake_kernel.c device/fake_clock.c device/fake_gpio.c device/fake_v4l2.c)
target_include_directories(fake_kernel PRIVATE .)
target_compile_options(fake_kernel PRIVATE -fno-sanitize=all)
target_link_options(fake_kernel PRIVATE -fno-sanitize=all)
# A benchmark, which is here because it runs on the same fake machine.
add_executable(safe_state ${PROJECT_SOURCE_DIR}/bench/safe_state.c)
set_target_properties(safe_state PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(safe_state PRIVATE test_support)
add_dependencies(safe_state weedsight)
foreach(name cli_calibrate cli_controls cli_run cli_safe_state cli_servers device_camera device_lines device_sensor_health machine_rig machine_setup safe_state web_cab)
  target_link_libraries(${name} PRIVATE -Wl,--push-state,--no-as-needed fake_kernel -Wl,--pop-state)
endforeach()

# Open MPI's own leaks would fail a sanitized build.
if(NOT TARGET weedsight-mpi OR WEEDSIGHT_SANITIZE)
  set_tests_properties(cli_ranks PROPERTIES DISABLED ON)
endif()

# The fuzz targets: fuzz_seeds replays their seeds, and `fuzzer` gives them to libFuzzer.
add_library(fuzz_targets OBJECT fuzz/targets.c fuzz/models.c fuzz/labels.c fuzz/settings.c fuzz/streams.c fuzz/sites.c
            fuzz/field_files.c)
target_link_libraries(fuzz_targets PUBLIC test_support)
target_link_libraries(fuzz_seeds PRIVATE fuzz_targets)
target_compile_definitions(fuzz_seeds PRIVATE SEEDS="${CMAKE_CURRENT_SOURCE_DIR}/fuzz/seeds")
# In every build, so that clang-tidy knows its flags.
add_library(fuzz_main OBJECT fuzz/main.c fuzz/mutate.c)
target_link_libraries(fuzz_main PUBLIC test_support)
if(WEEDSIGHT_SANITIZE MATCHES address AND CMAKE_C_COMPILER_ID STREQUAL Clang)
  target_compile_options(fuzz_targets PRIVATE -fsanitize=fuzzer-no-link)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_main fuzz_targets -fsanitize=fuzzer)
  add_dependencies(fuzz_seeds fuzzer)
endif()
