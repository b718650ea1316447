wafersim_library(base
  USES fmt::fmt Threads::Threads
  PRIVATE PkgConfig::hdf5 PkgConfig::yaml OpenSSL::Crypto ZLIB::ZLIB)

set_property(SOURCE shipped.cpp PROPERTY
             COMPILE_DEFINITIONS WAFERSIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
