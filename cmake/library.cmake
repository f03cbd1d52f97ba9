# libambi, shared and static, from one set of objects.

# Built-in and generated kernels are compiled with the same flags, so that they give the same bits.
set(math_flags "-ffp-contract=off -fno-math-errno -fno-trapping-math -fwrapv -fopenmp-simd")
set(flags_baseline "${math_flags}")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  set(AMBI_INSTRUCTION_SETS baseline avx2 avx512)
  set(flags_avx2 "${math_flags} -mavx2 -mfma")
  set(flags_avx512
      "${flags_avx2} -mavx512f -mavx512vl -mavx512bw -mavx512dq -mprefer-vector-width=512")
else()
  set(AMBI_INSTRUCTION_SETS baseline neon)
  set(flags_neon "${math_flags} -march=armv8-a+simd")
endif()

# What code that sees the library's internal headers is compiled with.
add_library(ambi_internal INTERFACE)
target_include_directories(ambi_internal INTERFACE include src)
target_compile_definitions(ambi_internal INTERFACE _GNU_SOURCE)
target_compile_options(ambi_internal INTERFACE -ffp-contract=off -fno-semantic-interposition)
target_link_libraries(ambi_internal INTERFACE Threads::Threads m ${CMAKE_DL_LIBS})

foreach(isa IN LISTS AMBI_INSTRUCTION_SETS)
  set_property(SOURCE src/base/cpu.c APPEND
               PROPERTY COMPILE_DEFINITIONS AMBI_FLAGS_${isa}="${flags_${isa}}")
endforeach()
if(AMBI_ONLY_ISA)
  if(NOT AMBI_ONLY_ISA IN_LIST AMBI_INSTRUCTION_SETS)
    message(FATAL_ERROR "AMBI_ONLY_ISA is ${AMBI_ONLY_ISA}, not one of ${AMBI_INSTRUCTION_SETS}")
  endif()
  set(AMBI_INSTRUCTION_SETS ${AMBI_ONLY_ISA})
  string(TOUPPER AMBI_ISA_${AMBI_ONLY_ISA} enumerator)
  target_compile_definitions(ambi_internal INTERFACE AMBI_ONLY_ISA=${enumerator}
                                                     AMBI_ONLY_SUFFIX=${AMBI_ONLY_ISA})
endif()

# The text of the scalar math, which heads every generated kernel.
file(GLOB scalar_headers CONFIGURE_DEPENDS src/kernels/scalar/*)
set(prelude ${CMAKE_BINARY_DIR}/generated/prelude.c)
add_custom_command(
  OUTPUT ${prelude}
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}/src -DHEADER=kernels/scalar/operators.h
          -DOUTPUT=${prelude} -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${scalar_headers} cmake/embed.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
file(GLOB simd_sources CONFIGURE_DEPENDS src/kernels/simd/*.c)
list(FILTER sources EXCLUDE REGEX "/src/kernels/simd/")

add_library(ambi_objects OBJECT ${sources} ${prelude})
target_link_libraries(ambi_objects PRIVATE ambi_internal)
target_compile_definitions(ambi_objects PRIVATE AMBI_VERSION="${PROJECT_VERSION}")
set_property(SOURCE src/kernels/elementwise_complex.c PROPERTY COMPILE_OPTIONS -fopenmp-simd
             -fno-math-errno
             $<$<C_COMPILER_ID:Clang>:-Wno-pass-failed>)
# A loop of a few instructions runs at two thirds of its speed if it straddles a cache line.
set_property(SOURCE src/kernels/simd/elementwise.c
             PROPERTY COMPILE_OPTIONS $<$<C_COMPILER_ID:GNU>:-falign-loops=32>)
set(objects $<TARGET_OBJECTS:ambi_objects>)

foreach(isa IN LISTS AMBI_INSTRUCTION_SETS)
  add_library(ambi_${isa} OBJECT ${simd_sources})
  target_link_libraries(ambi_${isa} PRIVATE ambi_internal)
  separate_arguments(options UNIX_COMMAND "${flags_${isa}}")
  # Clang warns about each simd loop that calls libm, and so stays scalar.
  target_compile_options(ambi_${isa} PRIVATE ${options} $<$<C_COMPILER_ID:Clang>:-Wno-pass-failed>)
  target_compile_definitions(ambi_${isa} PRIVATE AMBI_ISA_SUFFIX=${isa})
  list(APPEND objects $<TARGET_OBJECTS:ambi_${isa}>)
endforeach()

add_library(ambi SHARED ${objects})
add_library(ambi_static STATIC ${objects})
set_target_properties(ambi_static PROPERTIES OUTPUT_NAME ambi)
set_target_properties(ambi PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
# The pool's threads outlive dlclose, so the library stays mapped.
target_link_options(ambi PRIVATE -Wl,-Bsymbolic-functions -Wl,-z,nodelete -Wl,--no-undefined)
foreach(library ambi ambi_static)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PUBLIC Threads::Threads m ${CMAKE_DL_LIBS})
endforeach()
