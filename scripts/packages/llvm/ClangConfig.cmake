include(${CMAKE_CURRENT_LIST_DIR}/LLVMConfig.cmake)
