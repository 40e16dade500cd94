# What `cmake --install` puts where.
include(GNUInstallDirs)
set(AIOTUNE_UNIT_DIR lib/systemd/system CACHE STRING "Where systemd's units go")
set(AIOTUNE_ZSH_DIR share/zsh/vendor-completions CACHE STRING "Where zsh's completions go")

add_custom_command(
  OUTPUT tunectl.1
  COMMAND sh ${PROJECT_SOURCE_DIR}/man/make-tunectl.1 $<TARGET_FILE:tunectl> > tunectl.1
  DEPENDS tunectl man/make-tunectl.1)
add_custom_command(
  OUTPUT aiotune.conf.5
  COMMAND sh ${PROJECT_SOURCE_DIR}/man/make-aiotune.conf.5 ${PROJECT_SOURCE_DIR}/etc/aiotune.conf
          > aiotune.conf.5
  DEPENDS etc/aiotune.conf man/make-aiotune.conf.5)
add_custom_target(man ALL DEPENDS tunectl.1 aiotune.conf.5)

set(share ${CMAKE_INSTALL_DATADIR})
install(TARGETS tunectl DESTINATION ${CMAKE_INSTALL_BINDIR})
install(TARGETS aiotuned DESTINATION ${CMAKE_INSTALL_SBINDIR})
install(FILES ${PROJECT_BINARY_DIR}/tunectl.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${PROJECT_BINARY_DIR}/aiotune.conf.5 DESTINATION ${CMAKE_INSTALL_MANDIR}/man5)
install(FILES man/aiotuned.8 DESTINATION ${CMAKE_INSTALL_MANDIR}/man8)
install(FILES packaging/completion/tunectl DESTINATION ${share}/bash-completion/completions)
install(FILES packaging/completion/_tunectl DESTINATION ${AIOTUNE_ZSH_DIR})
install(FILES proto/org.aiotune.tuner.varlink DESTINATION ${share}/aiotune)
install(DIRECTORY contrib/ DESTINATION ${share}/aiotune USE_SOURCE_PERMISSIONS)
install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES systemd/aiotune.sysusers DESTINATION lib/sysusers.d RENAME aiotune.conf)
install(FILES systemd/aiotune.tmpfiles DESTINATION lib/tmpfiles.d RENAME aiotune.conf)
install(DIRECTORY systemd/ DESTINATION ${AIOTUNE_UNIT_DIR}
        FILES_MATCHING REGEX "\\.(socket|target|timer)$")

configure_file(packaging/install-with-paths.cmake.in install-with-paths.cmake @ONLY)
install(SCRIPT ${PROJECT_BINARY_DIR}/install-with-paths.cmake)
