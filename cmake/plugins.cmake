# Optional components, each built if what it needs is found. With AMBI_REQUIRE_PLUGINS, it must be.

# Its own package file would ask for a C++ compiler, and for the compiler's OpenMP.
find_path(ONEDNN_INCLUDE_DIR oneapi/dnnl/dnnl.h)
find_library(ONEDNN_LIBRARY libdnnl.so.3)
if(ONEDNN_INCLUDE_DIR AND ONEDNN_LIBRARY)
  file(GLOB onednn_sources CONFIGURE_DEPENDS plugins/onednn/*.c)
  add_library(ambi_backend_onednn MODULE ${onednn_sources})
  target_include_directories(ambi_backend_onednn PRIVATE include)
  target_include_directories(ambi_backend_onednn SYSTEM PRIVATE ${ONEDNN_INCLUDE_DIR})
  target_compile_definitions(ambi_backend_onednn PRIVATE _GNU_SOURCE)
  target_compile_options(ambi_backend_onednn PRIVATE -O3)
  target_link_libraries(ambi_backend_onednn PRIVATE ${ONEDNN_LIBRARY} ${CMAKE_DL_LIBS})
  set_target_properties(ambi_backend_onednn PROPERTIES PREFIX "" INSTALL_RPATH_USE_LINK_PATH ON)
  list(APPEND AMBI_PLUGINS ambi_backend_onednn)
elseif(AMBI_REQUIRE_PLUGINS)
  message(FATAL_ERROR "oneDNN 3 was not found; add its prefix to CMAKE_PREFIX_PATH")
endif()

find_package(MPI 3 QUIET COMPONENTS C)
if(MPI_C_FOUND)
  add_library(ambi_transport_mpi MODULE plugins/mpi/transport.c)
  target_include_directories(ambi_transport_mpi PRIVATE src)
  target_link_libraries(ambi_transport_mpi PRIVATE MPI::MPI_C)
  set_target_properties(ambi_transport_mpi PROPERTIES PREFIX "" INSTALL_RPATH_USE_LINK_PATH ON)
  list(APPEND AMBI_PLUGINS ambi_transport_mpi)
elseif(AMBI_REQUIRE_PLUGINS)
  message(FATAL_ERROR "MPI 3 was not found; install it with its headers, or set MPI_HOME")
endif()

# The library looks for plug-ins in its own folder.
if(AMBI_PLUGINS AND NOT SKBUILD)
  install(TARGETS ${AMBI_PLUGINS} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
