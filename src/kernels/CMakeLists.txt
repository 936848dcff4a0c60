# Every file but dispatch.c is compiled once per instruction set.
file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/dispatch\\.c$")
target_sources(libweedsight PRIVATE dispatch.c)

function(add_kernels isa)
  add_library(kernels_${isa} OBJECT ${sources})
  string(TOUPPER ${isa} upper)
  target_compile_definitions(kernels_${isa} PRIVATE WS_ISA=${isa} WS_BUILD_${upper})
  target_compile_options(kernels_${isa} PRIVATE ${ARGN})
  if(WEEDSIGHT_SANITIZE MATCHES fuzzer-no-link) # tracing the inner loops would only slow the fuzzer
    target_compile_options(kernels_${isa} PRIVATE -fno-sanitize=fuzzer-no-link)
  endif()
  target_include_directories(kernels_${isa} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  target_sources(libweedsight PRIVATE $<TARGET_OBJECTS:kernels_${isa}>)
endfunction()

add_kernels(c)
# Ask the compiler: a Pi often runs a 32-bit system on a 64-bit kernel.
include(CheckSymbolExists)
check_symbol_exists(__x86_64__ "" WEEDSIGHT_X86_64)
check_symbol_exists(__aarch64__ "" WEEDSIGHT_ARM64)
check_symbol_exists(__arm__ "" WEEDSIGHT_ARM32)
if(WEEDSIGHT_X86_64)
  add_kernels(avx2 -mavx2 -mfma)
  if(WEEDSIGHT_EMULATE_AVX512)
    target_compile_options(kernels_avx2 PRIVATE -UWS_BUILD_AVX2 -DWS_BUILD_AVX512 -Wno-psabi -O1
                           -include ${PROJECT_SOURCE_DIR}/tests/kernels/emulate_avx512.h)
  endif()
  # Compilers use the bf16 instructions only where the code names them, which runs after ws_isa_has_bf16.
  add_kernels(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni -mavx512bf16 -mfma)
elseif(WEEDSIGHT_ARM64)
  # GCC's usual scheduling for the in-order A53 spills the sums of the byte GEMM.
  add_kernels(neon -mtune=cortex-a53 "$<$<C_COMPILER_ID:GNU>:--param=sched-pressure-algorithm=1>")
  add_kernels(neon_dot -march=armv8.2-a+dotprod -mtune=cortex-a76)
elseif(WEEDSIGHT_ARM32)
  add_kernels(neon -march=armv7-a -mfpu=neon-vfpv4 -marm)
endif()
