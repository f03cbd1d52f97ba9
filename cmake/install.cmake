# What `cmake --install` puts under a prefix. No file names the prefix, so it can be moved.

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/ambi)

set_target_properties(ambi_static PROPERTIES EXPORT_NAME static)
install(TARGETS ambi ambi_static EXPORT ambi INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS ambi_command)
install(DIRECTORY include/ambi TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
# The library looks for plug-ins in its own folder.
if(AMBI_PLUGINS)
  install(TARGETS ${AMBI_PLUGINS} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()

install(EXPORT ambi NAMESPACE ambi:: FILE ambi-targets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(ambi-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/ambi-config.cmake ${PROJECT_BINARY_DIR}/ambi-config-version.cmake
        DESTINATION ${package_folder})

file(RELATIVE_PATH libdir_to_includedir ${CMAKE_INSTALL_FULL_LIBDIR}
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/ambi.pc.in ambi.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/ambi.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
