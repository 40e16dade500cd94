/* Puts a function of this folder in place of one of the daemon's, through the linker's --wrap. */
#pragma once

/* Declares __real_NAME and __wrap_NAME. tests/CMakeLists.txt finds the names by this macro. */
#define WRAPPED(name) __typeof__(name) __real_##name, __wrap_##name
