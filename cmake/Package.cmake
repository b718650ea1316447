# `cpack`, in the build folder, makes a package for the Debian release that it runs on.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The wafersim project")
set(CPACK_PACKAGE_DESCRIPTION
    "It maps a neural network onto a Cerebras wafer, a TPU or an Ascend, and tells whether it\n"
    "converts, whether it fits, how fast it runs and what 16-bit arithmetic does to it.")
list(JOIN CPACK_PACKAGE_DESCRIPTION "" CPACK_PACKAGE_DESCRIPTION)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS dataset-fashion-mnist)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS slurm-client)
include(CPack)
