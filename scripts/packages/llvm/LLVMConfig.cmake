# ROCm's builds find LLVM only to learn where three programs are. Debian's own file would need all of LLVM's
# development packages, in a version that Debian 12 lacks.
foreach(program clang llvm-mc llvm-objcopy)
  if(NOT TARGET ${program})
    add_executable(${program} IMPORTED GLOBAL)
    set_target_properties(${program} PROPERTIES IMPORTED_LOCATION /usr/lib/llvm-19/bin/${program})
  endif()
endforeach()
